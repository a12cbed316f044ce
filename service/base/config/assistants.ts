import { z } from 'zod';

export const assistantsSettings = {
  assistants: z.strictObject({}).prefault({}),
};
