import { LRUCache } from 'lru-cache';
import { toOffstageError, type ErrorBody } from '../base/errors.js';
import { derivedId } from '../base/ids.js';
import { applyWrites, type Write } from '../base/redis.js';
import type { Platform } from '../jobs/capability.js';
import type { Context, Step } from '../jobs/kind.js';
import type { Target } from './catalog.js';
import { Failure, type Quirk } from './failure.js';
import { inlineImages } from './images.js';
import { toMessage } from './incoming.js';
import type { TakeTurn } from './limits.js';
import type { Mask } from './mask.js';
import { outgoing } from './outgoing.js';
import { recordOf, usageOf, type Progress } from './record-of.js';
import type { Records } from './records.js';
import { toModelError } from './retry.js';
import { estimateTokens } from './tokens.js';
import type { Transport } from './transport.js';
import type { AssistantMessage, ModelRequest } from './types.js';
import type { Usage } from './usage.js';
import { wireFor } from './wire/load.js';

export interface Calling {
  transport: Transport;
  takeTurn: TakeTurn;
  mask: Mask;
}

export type Attempted =
  | { message: AssistantMessage; cut: boolean; usage: Usage }
  | {
      failure: Failure;
      error: ErrorBody;
      usage: Usage | null;
      /** The server refused something that the next attempt will leave out. */
      adapted: boolean;
    };

/** One request to one model, inside the step `key`, with its record. */
export type Attempt = (
  ctx: Context,
  step: Step,
  key: string,
  target: Target,
  request: ModelRequest,
) => Promise<Attempted>;

export function createAttempt(
  platform: Platform,
  { transport, takeTurn, mask }: Calling,
  records: Records,
): Attempt {
  const learned = new LRUCache<string, ReadonlySet<Quirk>>({ max: 1000 });

  /**
   * An aborted step writes nothing, but its call was made and may be billed. If the job lives on, this worker
   * has lost it to another and must not write.
   */
  async function recordAborted(ctx: Context, writesFor: (error: ErrorBody) => Write[]): Promise<void> {
    const reason = toOffstageError(ctx.signal.reason);
    const writes = writesFor(reason.toJSON());
    const { status } = await platform.jobs.get(ctx.job.id);
    if (reason.code === 'timeout' || status === 'cancelled' || status === 'failed')
      await applyWrites(platform.redis, writes);
  }

  return async (ctx, step, key, target, request) => {
    const { settings: provider } = target;
    const streams = request.stream !== false;
    const wire = await wireFor(provider);
    const promptTokens = (): number => estimateTokens(request.messages, request.tools);
    const release = await takeTurn({
      provider,
      estimateTokens: promptTokens,
      signal: ctx.signal,
      idle: (wait) => ctx.idle(wait),
    });
    const quirks = learned.get(target.name) ?? new Set();
    const progress: Progress = { startedAt: performance.now(), text: '' };
    const recordWrites = (error: ErrorBody | null): Write[] =>
      records.writes(recordOf(ctx, target, request, progress, error), ctx.job.rootId);
    const onText = (text: string): void => {
      progress.text += text;
      if (streams && text) ctx.emit({ type: 'text', text });
    };
    let usage: Usage | null = null;
    try {
      const sent = outgoing(
        { ...request, messages: await inlineImages(platform, request.messages) },
        target,
        quirks,
      );
      const answer = await transport.exchange(provider, ctx.signal, (fetch) =>
        wire.chat({ target, request: sent, quirks, fetch, onText }),
      );
      progress.answer = answer;
      const message = toMessage(progress.text, answer, target.provider, (position) =>
        derivedId('call', ctx.job.id, key, String(position)),
      );
      // Budgets must hold even with a server that reports no usage.
      usage = usageOf(
        target,
        answer.tokens ?? { prompt: promptTokens(), completion: estimateTokens([message]) },
      );
      if (!message.content.trim() && !message.tool_calls && !answer.cut)
        throw new Failure('gave an empty answer.', {
          kind: 'passing',
          hint: 'Reword the prompt, or try another model.',
        });
      step.write(...recordWrites(null));
      return { message, cut: answer.cut, usage };
    } catch (failure) {
      if (!(failure instanceof Failure)) {
        if (ctx.signal.aborted)
          recordAborted(ctx, recordWrites).catch((error: unknown) =>
            ctx.log.warn({ err: error }, 'could not record an aborted model call'),
          );
        throw failure;
      }
      const error = toModelError(`The model ${target.name}`, failure, mask).toJSON();
      step.write(...recordWrites(error));
      if (streams && progress.text) step.announce({ type: 'reset' });
      const { quirk } = failure.details;
      const adapted = quirk !== undefined && !quirks.has(quirk);
      if (adapted) learned.set(target.name, new Set([...(learned.get(target.name) ?? []), quirk]));
      return { failure, error, usage, adapted };
    } finally {
      release(usage?.total_tokens);
    }
  };
}
