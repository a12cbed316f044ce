import { z } from 'zod';

export const modelsSettings = {
  models: z.strictObject({}).prefault({}),
};

export function modelsFromEnvironment(_env: NodeJS.ProcessEnv): object {
  return {};
}
