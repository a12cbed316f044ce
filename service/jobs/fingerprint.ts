import { sha256 } from '../base/ids.js';

/** A hash of a JSON value that does not depend on the order of its keys. */
export function fingerprint(value: unknown): string {
  const sortKeys = (_key: string, part: unknown): unknown =>
    typeof part === 'object' && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part;
  return sha256(JSON.stringify(value, sortKeys));
}
