/** Requests, or tool calls, that one node has under way at once. */
const WIDTH = 16;

/** Like `Promise.all` over `map`, a few at a time. After a failure it starts no more. */
export async function mapParallel<In, Out>(values: In[], work: (value: In) => Promise<Out>): Promise<Out[]> {
  const results: Out[] = [];
  const waiting = values.entries();
  let failed = false;
  async function drain(): Promise<void> {
    for (const [index, value] of waiting) {
      if (failed) return;
      results[index] = await work(value).catch((error: unknown) => {
        failed = true;
        throw error;
      });
    }
  }
  await Promise.all(Array.from({ length: Math.min(WIDTH, values.length) }, drain));
  return results;
}

export function chunks<Value>(values: Value[], size: number): Value[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, index) =>
    values.slice(index * size, (index + 1) * size),
  );
}
