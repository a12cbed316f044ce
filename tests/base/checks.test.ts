import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { z } from 'zod';
import { parse } from '../../service/base/errors.js';
import { validatorFor } from '../../service/base/json-schema.js';

describe('a field that takes several forms', () => {
  const part = z.strictObject({ type: z.literal('text'), text: z.string() });
  const message = z.object({ content: z.union([z.literal('auto'), z.number(), z.array(part)]) });

  test.each([
    [undefined, 'content: required'],
    [true, 'content: must be "auto" or number or array'],
    [[{ type: 'text' }], 'content[0].text: required'],
  ])('given %j, is refused with the reason', (content, reason) => {
    expect(() => parse(message, { content })).toThrow(reason);
  });
});

test('a JSON Schema with $async checks values like any other', () => {
  const validate = validatorFor({ $async: true, type: 'object', required: ['id'] });
  expect(validate({ id: 1 })).toBeUndefined();
  expect(validate({})).toMatch(/required property 'id'/);
});

test('a JSON Schema sees only the fields that a value has, not those that objects inherit', () => {
  const properties = { constructor: { type: 'string' } };
  expect(validatorFor({ type: 'object', properties })({})).toBeUndefined();
  expect(validatorFor({ type: 'object', required: ['constructor'] })({})).toMatch(/required/);
});

test('multipleOf takes every amount in cents, and none between them', () => {
  const validate = validatorFor({ type: 'number', multipleOf: 0.01 });
  const holds = (cents: number) => {
    expect(validate(cents / 100)).toBeUndefined();
    expect(validate((cents + 0.1) / 100)).toBe('the value must be multiple of 0.01');
  };
  fc.assert(fc.property(fc.integer({ min: -1e12, max: 1e12 }), holds), { seed: 1, examples: [[1999], [0]] });
  expect(validatorFor({ multipleOf: 2 })(Number.MAX_SAFE_INTEGER)).toMatch(/multiple of 2/);
});
