import { z } from 'zod';

const count = z.number().int().positive();
const amount = z.number().positive();

export const pythonSettings = {
  python: z
    .strictObject({
      interpreter: z
        .string()
        .min(1)
        .optional()
        .describe('An interpreter to use in place of the managed environment.'),
      isolation: z
        .enum(['auto', 'namespaces', 'landlock', 'none'])
        .default('auto')
        .describe('`auto` tries `namespaces`, then `landlock`. `none` runs code unconfined.'),
      timeout_seconds: amount.default(300).describe('Running time of a job that sets none.'),
      memory_mb: count.default(1024).describe('Memory of a job that sets none.'),
      max_memory_mb: count.default(8192).describe('Most memory that a job may ask for.'),
      disk_mb: count.default(1024).describe('Size of the files that a job or session may hold.'),
      max_processes: count.default(128).describe('Processes and threads of one job or session.'),
      max_output_kb: count.default(256).describe('Kept of stdout, and of stderr: the start and the end.'),
      max_result_mb: amount.default(32).describe('Largest result, as JSON.'),
      max_files: count.default(200).describe('Most files that one call returns.'),
    })
    .prefault({}),
};

export function pythonFromEnvironment(env: NodeJS.ProcessEnv): object {
  return { python: { interpreter: env.OFFSTAGE_PYTHON, isolation: env.OFFSTAGE_ISOLATION } };
}
