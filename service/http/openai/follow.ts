import type { RunPlan, RunStep } from '../../assistants/run-schema.js';
import { OffstageError } from '../../base/errors.js';
import { unixSeconds } from '../../base/time.js';
import type { JobClient } from '../../jobs/client.js';
import { isSettled, type JobEvent } from '../../jobs/job.js';
import type { Services } from '../services.js';

export type RunEvent = Exclude<JobEvent, { type: 'step' }> | { type: 'step'; step: RunStep };

/** A place in a job's events. */
export interface Cursor {
  id: string;
  after?: string;
}

/** The events up to the one with which the job next settles. It moves `cursor` along. */
export async function* follow(
  jobs: JobClient,
  cursor: Cursor,
  signal: AbortSignal,
): AsyncGenerator<RunEvent> {
  for await (const { id, event } of jobs.events(cursor.id, { after: cursor.after, signal })) {
    cursor.after = id;
    yield event as RunEvent;
    if (event.type === 'status' && isSettled(event.status)) return;
  }
  throw new OffstageError('stream_interrupted', 'This API process is shutting down.', {
    status: 503,
    hint: `GET /v1/jobs/${cursor.id} shows how the run ends.`,
  });
}

/** What a parked job has done so far, and the place from which to follow it once it is resumed. */
export async function catchUp(
  jobs: JobClient,
  id: string,
  signal: AbortSignal,
): Promise<{ cursor: Cursor; steps: RunStep[] }> {
  const cursor: Cursor = { id };
  const steps: RunStep[] = [];
  for await (const { id: after, event } of jobs.events(id, { signal })) {
    cursor.after = after;
    if (event.type === 'step') steps.push(event.step as RunStep);
  }
  return { cursor, steps };
}

/** OpenAI's clients may leave a run waiting for good, and count on it to expire. */
export function defaultExpiry({ config }: Services): number {
  return unixSeconds() + config.assistants.timeout_seconds;
}

/** JSON may be repaired after it is written, so it is not sent until it has been checked. */
export function holdsText(format: RunPlan['settings']['response_format']): boolean {
  return format !== 'auto' && format.type !== 'text';
}
