import { z } from 'zod';
import { fileInput, fileOutput } from '../files/store.js';

const object = z.record(z.string(), z.unknown());

export const toolStepInput = z.strictObject({
  tool: z.string().min(1),
  session: z.string().min(1).optional().describe('A key of your choice, or an id from an earlier step.'),
  goto: z.string().min(1).optional().describe('Left out, the step starts the tool or shows where it stands.'),
  arguments: object.optional(),
  text: z.string().optional().describe('The arguments as `name=value` text, or as a sentence for a model.'),
  expected_version: z.number().int().min(0).optional(),
  conversation: z
    .array(z.strictObject({ role: z.string(), content: z.string() }))
    .optional()
    .describe('Where `need_llm_generate_parameters` looks for missing arguments.'),
  files: z.array(fileInput).optional().describe('Given to a Python or TypeScript handler.'),
  model: z
    .string()
    .optional()
    .describe('For sentences, the `need_llm` flags and handlers that call a model.'),
});
export type ToolStepInput = z.input<typeof toolStepInput>;

export const toolStepOutput = z.object({
  session: z.string(),
  stage: z.string(),
  done: z.boolean(),
  content: z.unknown().describe("The result of the stage's handler."),
  text: z.string().nullable().describe('The result in prose, under `need_llm_generate_response`.'),
  state: object,
  next: z.record(z.string(), object).describe('Each legal move, with the JSON Schema of its arguments.'),
  version: z.number(),
  files: z.array(fileOutput),
});
export type ToolStepOutput = z.output<typeof toolStepOutput>;
