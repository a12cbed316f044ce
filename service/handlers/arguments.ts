import type { z } from 'zod';
import type { Arguments } from '../base/define-tool.js';
import { fieldName, OffstageError } from '../base/errors.js';
import { validatorFor, type JsonSchema } from '../base/json-schema.js';
import { propertiesOf } from '../catalog/parameters.js';

function invalidArguments(subject: string, problem: string): OffstageError {
  return new OffstageError('invalid_arguments', `${subject} cannot take these arguments: ${problem}.`, {
    param: 'arguments',
    hint: 'Nothing ran. Correct the arguments and call again.',
  });
}

/** Throws `invalid_arguments`. */
export function checkArguments(subject: string, schema: JsonSchema, given: Arguments): void {
  const problem = validatorFor(schema)(given);
  if (problem !== undefined) throw invalidArguments(subject, problem);
}

/**
 * The arguments as a handler gets them, with defaults filled in. A plugin's zod schema has the last word, as it can
 * refine and transform where JSON Schema cannot.
 */
export async function prepareArguments(
  subject: string,
  schema: JsonSchema,
  given: Arguments,
  refined?: z.ZodType,
): Promise<Arguments> {
  checkArguments(subject, schema, given);
  if (!refined) {
    const defaults = Object.entries(propertiesOf(schema)).filter(([, property]) => 'default' in property);
    return { ...Object.fromEntries(defaults.map(([name, property]) => [name, property.default])), ...given };
  }
  const parsed = await refined.safeParseAsync(given);
  if (parsed.success) return parsed.data as Arguments;
  const problems = parsed.error.issues.map(({ path, message }) => `${fieldName(path)} ${message}`.trim());
  throw invalidArguments(subject, problems.join('; '));
}
