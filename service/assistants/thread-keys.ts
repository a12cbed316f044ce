import { derivedId, isId } from '../base/ids.js';
import type { KeyName } from '../base/redis.js';

/** Our id for a thread that a caller names. A key and an imported id lead to the same place without a look-up. */
export function threadSlot(reference: string): string {
  return isId('thread', reference) ? reference : derivedId('thread', reference);
}

/** A sorted set of message ids by position: all of them, and those that plain lists show. */
const ORDERS = ['trace', 'listed'] as const;
/** `bodies` holds each message by its id and each call's outcome by `ID/INDEX`, so parallel calls share no field. */
const HASHES = ['bodies', 'state', 'files', 'run-summaries'] as const;
const PARTS = [...ORDERS, ...HASHES, 'runs', 'run-orders', 'script', 'children'] as const;

export type ThreadKeys = Record<(typeof PARTS)[number] | 'record', string>;

export function threadKeys(key: KeyName, reference: string): ThreadKeys {
  const record = key('thread', threadSlot(reference));
  return { record, ...Object.fromEntries(PARTS.map((part) => [part, `${record}:${part}`])) } as ThreadKeys;
}
