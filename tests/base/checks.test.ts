import { describe, expect, test } from '@jest/globals';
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
