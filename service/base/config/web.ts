import { z } from 'zod';

export const webSettings = {
  web: z.strictObject({}).prefault({}),
};

export function webFromEnvironment(_env: NodeJS.ProcessEnv): object {
  return {};
}
