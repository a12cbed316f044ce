import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf, OffstageError } from '../base/errors.js';

export function unreadable(path: string, error: unknown): OffstageError {
  return new OffstageError('unreadable_file', `Cannot read ${path}: ${messageOf(error)}`, {
    hint: 'Check the path. Text files must be saved as UTF-8.',
    cause: error,
  });
}

/** A UTF-8 file, without its byte-order mark. The path `-` is standard input. */
export function readText(path: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path === '-' ? 0 : path));
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** Only the owner can read the file, and a crash leaves its old content or its new, never a part. */
export function writePrivate(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}`;
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  renameSync(draft, path);
}
