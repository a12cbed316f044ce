import { z } from 'zod';

export const sessionsSettings = {
  sessions: z.strictObject({}).prefault({}),
};
