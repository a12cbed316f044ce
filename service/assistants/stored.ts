import { creationScore } from '../base/time.js';

const FORMAT = 1;
const MICROSECONDS = 1_000_000;

export function toStored(value: object): string {
  return JSON.stringify({ format: FORMAT, ...value });
}

export function fromStored<Value>(text: string | null | undefined): Value | undefined {
  if (text === null || text === undefined) return undefined;
  const { format, ...value } = JSON.parse(text) as { format: number };
  return value as Value;
}

/** Places an imported record in a list by its own time. Cursors need the scores of one second to differ. */
export function listScore(created_at: number | undefined): number {
  const now = creationScore();
  return created_at === undefined ? now : created_at * MICROSECONDS + (now % MICROSECONDS);
}
