import { z } from 'zod';

export const knowledgeSettings = {
  knowledge: z.strictObject({}).prefault({}),
};
