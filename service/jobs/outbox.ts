import { Queue, type JobsOptions } from 'bullmq';
import type { Logger } from '../base/logger.js';
import type { KeyName, Redis } from '../base/redis.js';
import { QUEUES } from './job.js';

export const CALLBACK_QUEUE = 'callbacks';
const BULK_SIZE = 500;
/** An entry younger than this is probably being delivered by the process that made it. */
const OVERDUE_MS = 1000;

/** Turns outbox entries into BullMQ jobs. Adding one twice is harmless, so a crash at any point loses nothing. */
export interface Outbox {
  deliver(entries: string[]): Promise<void>;
  sweep(): Promise<void>;
  close(): Promise<void>;
}

export function queuePrefix(key: KeyName): string {
  return key('queue');
}

/** A BullMQ job's id is `ID-N`: a job and which dispatch of it, or a job or batch and which of its callbacks. */
export function parseDelivery(deliveryId = ''): { id: string; count: string } {
  const [id = '', count = ''] = deliveryId.split('-');
  return { id, count };
}

export function createOutbox(producer: Redis, key: KeyName, log: Logger, callbackAttempts: number): Outbox {
  const queues = [...QUEUES, CALLBACK_QUEUE].map((name) => {
    const retries: JobsOptions =
      name === CALLBACK_QUEUE ? { attempts: callbackAttempts, backoff: { type: 'custom' } } : {};
    const queue = new Queue(name, {
      connection: producer,
      prefix: queuePrefix(key),
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 100 } },
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true, ...retries },
    });
    // The connection reports its own errors.
    return queue.on('error', () => undefined);
  });

  async function enqueue(entries: string[]): Promise<void> {
    const parsed = entries.map((entry) => entry.split('|'));
    for (const queue of queues) {
      const jobs = parsed
        .filter(([name]) => name === queue.name)
        .map(([, rank, jobId]) => ({ name: 'job', data: {}, opts: { jobId, priority: Number(rank) } }));
      if (jobs.length > 0) await queue.addBulk(jobs);
    }
    await producer.zrem(key('outbox'), entries);
  }

  async function deliver(entries: string[]): Promise<void> {
    try {
      for (let start = 0; start < entries.length; start += BULK_SIZE)
        await enqueue(entries.slice(start, start + BULK_SIZE));
    } catch (error) {
      log.debug({ err: error }, 'left deliveries in the outbox for the sweeper');
    }
  }

  return {
    deliver,
    sweep: async () =>
      deliver(
        await producer.zrangebyscore(
          key('outbox'),
          '-inf',
          Date.now() - OVERDUE_MS,
          'LIMIT',
          0,
          10 * BULK_SIZE,
        ),
      ),
    close: async () => void (await Promise.all(queues.map((queue) => queue.close()))),
  };
}
