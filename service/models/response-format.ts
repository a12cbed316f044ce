import { z } from 'zod';
import { messageOf } from '../base/errors.js';
import { validatorFor } from '../base/json-schema.js';
import { templatesIn } from '../base/templates.js';

/** OpenAI's shape. */
export const responseFormat = z
  .discriminatedUnion('type', [
    z.strictObject({ type: z.literal('text') }),
    z.strictObject({ type: z.literal('json_object') }),
    z.strictObject({
      type: z.literal('json_schema'),
      json_schema: z.strictObject({
        name: z.string().optional(),
        description: z.string().optional(),
        schema: z.record(z.string(), z.unknown()),
        strict: z.boolean().nullish(),
      }),
    }),
  ])
  .meta({ id: 'ResponseFormat' });
export type ResponseFormat = z.infer<typeof responseFormat>;

/** Throws `invalid_schema` if the schema itself is wrong. Call it before a job is queued. */
export function checkResponseFormat(format: ResponseFormat | undefined, param: string): void {
  if (format?.type === 'json_schema') validatorFor(format.json_schema.schema, `${param}.json_schema.schema`);
}

/** The body of a Markdown fence that is the whole answer: models add one even when told not to. */
function unfenced(text: string): string {
  const answer = text.trim();
  if (!answer.startsWith('```') || !answer.endsWith('```')) return answer;
  return answer.slice(3, -3).replace(/^json/i, '');
}

/** The value that an answer holds, or what is wrong with it, in words for a person or a model. */
export function readAnswer(text: string, format: ResponseFormat): { json: unknown } | { problem: string } {
  if (format.type === 'text') return { json: null };
  let json: unknown;
  try {
    json = JSON.parse(unfenced(text));
  } catch (error) {
    return { problem: `it is not JSON (${messageOf(error)})` };
  }
  const schema = format.type === 'json_schema' ? format.json_schema.schema : { type: 'object' };
  const problem = validatorFor(schema)(json);
  return problem === undefined ? { json } : { problem };
}

const render = templatesIn(new URL('./prompts/', import.meta.url));

/** The format in words, for a model. With a `problem`, it asks for a repair. */
export function formatPrompt(format: ResponseFormat, problem = ''): string {
  const schema = format.type === 'json_schema' ? JSON.stringify(format.json_schema.schema) : '';
  return render('format', { schema, problem });
}
