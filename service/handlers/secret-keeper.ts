import type { Config } from '../base/config/schema.js';
import { OffstageError } from '../base/errors.js';
import { secretValue } from '../base/secrets.js';

/** Hands out named secrets, and masks those that it handed out, since servers like to echo a header back. */
export interface SecretKeeper {
  secret: (name: string) => string;
  /** Gives a JSON copy. Throws if the value is not JSON. */
  mask: <Value>(value: Value) => Value;
  maskError: (error: OffstageError) => OffstageError;
}

/** Masking a shorter value would garble ordinary text. */
const MIN_MASKED_LENGTH = 4;

export function keepSecrets(config: Config): SecretKeeper {
  const given = new Map<string, string>();

  function maskText(text: string): string {
    // The longest first, or a secret that holds another would be left half shown.
    const longestFirst = [...given].sort(([, a], [, b]) => b.length - a.length);
    for (const [name, value] of longestFirst) text = text.replaceAll(value, () => `[secret ${name}]`);
    return text;
  }

  return {
    secret(name) {
      const value = secretValue(config, name);
      if (value.length >= MIN_MASKED_LENGTH) given.set(name, value);
      return value;
    },
    mask<Value>(value: Value) {
      const replacer = (_: string, part: unknown): unknown =>
        typeof part === 'string' ? maskText(part) : part;
      // Inside a list, undefined becomes null.
      return (JSON.parse(JSON.stringify([value], given.size > 0 ? replacer : undefined)) as [Value])[0];
    },
    maskError(error) {
      if (given.size === 0) return error;
      const { code, message, hint, param, status } = error;
      return new OffstageError(code, maskText(message), { hint: hint && maskText(hint), param, status });
    },
  };
}
