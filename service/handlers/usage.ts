import { z } from 'zod';
import { isRecord } from '../catalog/parameters.js';
import type { CallOptions, Context } from '../jobs/kind.js';

const usage = z.object({
  prompt_tokens: z.number(),
  completion_tokens: z.number(),
  total_tokens: z.number(),
  cost: z.number().nullable(),
});
type Usage = z.infer<typeof usage>;

export const handlerUsage = usage.nullable().describe('Of the model calls that the tool made, if it made any.');

/** A context that adds up the `usage` in its children's outputs, so that an assistant's budget covers its tools. */
export function meterUsage(inner: Context): { ctx: Context; usage: () => Usage | null } {
  const spent: Usage[] = [];
  const sum = (field: keyof Usage): number => spent.reduce((total, part) => total + (part[field] ?? 0), 0);

  async function call<Output>(key: string, kind: string, input: unknown, options?: CallOptions): Promise<Output> {
    const output = await inner.call<Output>(key, kind, input, options);
    const part = usage.safeParse(isRecord(output) ? output.usage : undefined).data;
    if (part) spent.push(part);
    return output;
  }

  return {
    ctx: { ...inner, call },
    usage: () =>
      spent.length === 0
        ? null
        : {
            prompt_tokens: sum('prompt_tokens'),
            completion_tokens: sum('completion_tokens'),
            total_tokens: sum('total_tokens'),
            cost: spent.some(({ cost }) => cost !== null) ? sum('cost') : null,
          },
  };
}
