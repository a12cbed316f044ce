import { setTimeout as delay } from 'node:timers/promises';

/** Polls until `look` gives something truthy, and gives that. */
export async function until<T>(look: () => T | Promise<T>, timeoutMs = 60_000): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const value = await look();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${look}`);
    await delay(pause);
  }
}
