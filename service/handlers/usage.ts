import { isRecord } from '../catalog/parameters.js';
import type { CallOptions, Context } from '../jobs/kind.js';
import { addUsage, usage, type Usage } from '../models/usage.js';

export const handlerUsage = usage
  .nullable()
  .describe('Of the model calls that the tool made, if it made any.');

/** A context that adds up the `usage` in its children's outputs, so that an assistant's budget covers its tools. */
export function meterUsage(inner: Context): { ctx: Context; usage: () => Usage | null } {
  let spent: Usage | null = null;

  async function call<Output>(
    key: string,
    kind: string,
    input: unknown,
    options?: CallOptions,
  ): Promise<Output> {
    const output = await inner.call<Output>(key, kind, input, options);
    const part = usage.safeParse(isRecord(output) ? output.usage : undefined).data;
    if (part) spent = addUsage(spent, part);
    return output;
  }

  return { ctx: { ...inner, call }, usage: () => spent };
}
