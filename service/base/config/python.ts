import { z } from 'zod';

export const pythonSettings = {
  python: z.strictObject({}).prefault({}),
};

export function pythonFromEnvironment(_env: NodeJS.ProcessEnv): object {
  return {};
}
