import type { Config } from '../base/config/schema.js';
import { OffstageError } from '../base/errors.js';
import { Masker } from '../base/masking.js';
import { secretValue } from '../base/secrets.js';
import type { Outcome } from './invocation.js';

/** Hands out named secrets, and masks those that it handed out, since servers like to echo a header back. */
export interface SecretKeeper {
  secret: (name: string) => string;
  /** Gives a JSON copy. Keys are masked too, so pass users' values and not our objects around them. Throws if the value is not JSON. */
  mask: <Value>(value: Value) => Value;
  maskOutcome: (outcome: Outcome) => Outcome;
  maskError: (error: OffstageError) => OffstageError;
}

/** Masking a shorter value would garble ordinary text. */
const MIN_MASKED_LENGTH = 4;

export function keepSecrets(config: Config): SecretKeeper {
  const given = new Set<string>();
  let masker = new Masker([]);
  // Inside a list, undefined becomes null.
  const mask = <Value>(value: Value): Value =>
    masker.value((JSON.parse(JSON.stringify([value])) as [Value])[0]);

  return {
    secret(name) {
      const value = secretValue(config, name);
      if (value.length >= MIN_MASKED_LENGTH) masker = new Masker([...given.add(value)]);
      return value;
    },
    mask,
    maskOutcome: ({ result, state, files }) => ({
      result: mask(result),
      state: state && mask(state),
      files: files.map((file) => ({ ...file, name: masker.text(file.name) })),
    }),
    maskError(error) {
      if (given.size === 0) return error;
      const { code, message, hint, param, status } = error;
      return new OffstageError(code, masker.text(message), { hint: masker.value(hint), param, status });
    },
  };
}
