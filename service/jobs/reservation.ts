import type { Claim } from './attempt.js';
import type { Core } from './core.js';
import type { QueueName } from './job.js';

export type Handed = Pick<Claim, 'record' | 'journal'> & { entry: string };

/** A free slot that a job submitted or resumed in this process can go straight to, without the trip through BullMQ. */
export interface Reservation {
  taker: { token: string; worker: string; lease_ms: number };
  /** Runs the job if the script handed it over, and frees the slot either way. */
  settle(claim: Promise<Handed | undefined>): void;
}

/** Runs a script that makes a job ready, and offers it a slot on the job's queue, if this process has one free. */
export function runStarting<Result>(
  core: Core,
  script: 'submit' | 'resume',
  queue: QueueName | undefined,
  args: object,
): Promise<Result> {
  const reservation = queue && core.reserve.get(queue)?.();
  const result = core.scriptNow<Result & { claim?: Handed }>(script, { ...args, taker: reservation?.taker });
  reservation?.settle(
    result.then(
      ({ claim }) => claim,
      () => undefined,
    ),
  );
  return result;
}
