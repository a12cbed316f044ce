import { Ajv, type ErrorObject, type FuncKeywordDefinition, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { LRUCache } from 'lru-cache';
import { messageOf, OffstageError } from './errors.js';

export type JsonSchema = Record<string, unknown>;

/** Gives what is wrong with a value, in words for a person or a model, or undefined if nothing is. */
export type Validator = (value: unknown) => string | undefined;

const MAX_FAULTS = 8;
const compiled = new LRUCache<string, ValidateFunction>({ max: 500 });
const metaCheckers = new Map<typeof Ajv, Ajv>();

/** Ajv's own check divides exactly, and so finds that 19.99 is no multiple of 0.01. */
const multipleOf: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  errors: false,
  error: { message: ({ schema }) => `must be multiple of ${String(schema)}` },
  validate(step: number, value: number): boolean {
    if (Number.isInteger(step)) return value % step === 0;
    const times = Math.abs(value / step);
    return Math.abs(times - Math.round(times)) <= times * 4 * Number.EPSILON;
  },
};

function compile({ $schema, ...schema }: JsonSchema): ValidateFunction {
  const draft = typeof $schema === 'string' ? $schema : '';
  const Dialect = /draft-0\d/.test(draft) ? Ajv : draft.includes('2019-09') ? Ajv2019 : Ajv2020;
  const checker = metaCheckers.get(Dialect) ?? new Dialect({ strict: false });
  metaCheckers.set(Dialect, checker);
  if (checker.validateSchema(schema) !== true)
    throw new Error(checker.errorsText(checker.errors?.slice(0, 1), { dataVar: 'schema' }));
  // An instance per schema, so that one user's `$id` cannot clash with another's and eviction frees it all.
  const ajv = new Dialect({
    strict: false,
    allErrors: true,
    ownProperties: true,
    meta: false,
    validateSchema: false,
    logger: false,
  });
  formats.default(ajv);
  ajv.removeKeyword('multipleOf').addKeyword(multipleOf);
  // `$async` is Ajv's own keyword. With it, any value would seem to pass, and a rejection would end the process.
  return ajv.compile({ ...schema, $async: false });
}

function explain({ instancePath, message = 'is not valid', params }: ErrorObject): string {
  const detail: unknown = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
  const field = instancePath.slice(1).replaceAll('/', '.') || 'the value';
  return `${field} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`;
}

/** Throws `invalid_schema`, naming `param`, if the schema itself is wrong. Compiled schemas are cached. */
export function validatorFor(schema: JsonSchema, param?: string): Validator {
  const text = JSON.stringify(schema);
  try {
    const validate = compiled.get(text) ?? compile(schema);
    compiled.set(text, validate);
    return (value) =>
      validate(value) ? undefined : validate.errors?.slice(0, MAX_FAULTS).map(explain).join('; ');
  } catch (cause) {
    throw new OffstageError(
      'invalid_schema',
      `${param ?? 'This'} is not a valid JSON Schema: ${messageOf(cause)}`,
      {
        param,
        hint: 'An object is written like {"type": "object", "properties": {"id": {"type": "string"}}}.',
        cause,
      },
    );
  }
}
