import type { Config } from './config/schema.js';
import { OffstageError } from './errors.js';

/** The value of an entry of `[secrets]`. Jobs can name nothing else, and an error lists names only. */
export function secretValue({ secrets }: Config, name: string, param?: string): string {
  const value = Object.hasOwn(secrets, name) ? secrets[name] : undefined;
  if (value !== undefined) return value;
  throw new OffstageError('unknown_secret', `No secret is named ${JSON.stringify(name)}.`, {
    param,
    hint: `Add it under [secrets] in secrets.toml and restart. Known: ${Object.keys(secrets).join(', ') || 'none'}.`,
  });
}
