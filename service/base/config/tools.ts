import { z } from 'zod';

export const toolsSettings = {
  tools: z.strictObject({}).prefault({}),
};
