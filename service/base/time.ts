export function unixSeconds(ms: number = Date.now()): number {
  return Math.floor(ms / 1000);
}

let lastScore = 0;

/** Microseconds since 1970, strictly rising within a process: the score that orders a list by creation. */
export function creationScore(): number {
  lastScore = Math.max(lastScore + 1, Date.now() * 1000);
  return lastScore;
}
