import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Config } from '../base/config/schema.js';
import type { Calling } from './attempt.js';
import type { Catalog, Target } from './catalog.js';
import { Failure } from './failure.js';
import { retryDelayMs, toModelError } from './retry.js';
import { estimateTextTokens } from './tokens.js';
import type { Models } from './types.js';
import { wireFor } from './wire/load.js';

/** The most that Hugging Face's embedding server takes by default, and the least among common servers. */
const BATCH_SIZE = 32;
const vectorList = z.array(z.array(z.number()).min(1));

/** There are no fallbacks here: another model's vectors cannot be compared with this one's. */
export function createEmbed(
  config: Config,
  catalog: Catalog,
  { transport, takeTurn, mask }: Calling,
): Models['embed'] {
  async function embedOnce(target: Target, texts: string[], signal: AbortSignal): Promise<number[][]> {
    const provider = target.settings;
    const wire = await wireFor(provider);
    const release = await takeTurn({
      provider,
      signal,
      estimateTokens: () => estimateTextTokens(texts.join('')),
    });
    try {
      const vectors = await transport.exchange(provider, signal, (fetch) => wire.embed(target, texts, fetch));
      if (vectorList.length(texts.length).safeParse(vectors).success) return vectors;
      throw new Failure('did not give one vector for each text.', {
        kind: 'lasting',
        hint: 'Check that it is an embedding model.',
      });
    } finally {
      release();
    }
  }

  async function embedBatch(target: Target, texts: string[], signal: AbortSignal): Promise<number[][]> {
    for (let failures = 1; ; failures++) {
      try {
        return await embedOnce(target, texts, signal);
      } catch (failure) {
        if (!(failure instanceof Failure)) throw failure;
        const waitMs = retryDelayMs(config, failure, failures);
        if (waitMs === undefined) throw toModelError(`The model ${target.name}`, failure, mask);
        await sleep(waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }

  return async (model, texts, signal) => {
    const target = catalog.target(model);
    const vectors: number[][] = [];
    for (let start = 0; start < texts.length; start += BATCH_SIZE)
      vectors.push(...(await embedBatch(target, texts.slice(start, start + BATCH_SIZE), signal)));
    return vectors;
  };
}
