import { Redis, type RedisOptions } from 'ioredis';
import type { Logger } from './logger.js';

export type { Redis };

/** One Redis command with its arguments. */
export type Write = [command: string, ...args: (string | number)[]];

/** Builds a key name. Every name carries the installation's hash tag, so one script can span any of them. */
export type KeyName = (...parts: string[]) => string;

export function keyNames(prefix: string): KeyName {
  return (...parts) => [`{${prefix}}`, ...parts].join(':');
}

/** Commands on this connection wait through an outage, unless `options` say otherwise. */
export function connectRedis(url: string, log: Logger, options: RedisOptions = {}): Redis {
  const redis = new Redis(url, {
    maxRetriesPerRequest: null,
    retryStrategy: (attempt) => Math.min(attempt * 50, 250),
    ...options,
  });
  let reported = false;
  redis.on('ready', () => (reported = false));
  redis.on('error', (error: Error) => {
    if (!reported) log.warn({ reason: error.message }, 'Redis is unreachable; reconnecting');
    reported = true;
  });
  return redis;
}

/** Applies writes atomically, outside a job. Inside one, `step.write` does it. */
export async function applyWrites(redis: Redis, writes: Write[]): Promise<void> {
  const results = await redis
    .multi(writes.map(([command, ...args]) => [command.toLowerCase(), ...args]))
    .exec();
  const failure = results?.find(([error]) => error)?.[0];
  if (failure) throw failure;
}
