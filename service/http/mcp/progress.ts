import type { ServerContext } from '@modelcontextprotocol/server';
import type { JobEvent, JobStatus } from '../../jobs/job.js';
import type { Exchange } from './exchange.js';

const MAX_MESSAGE_CHARS = 500;

export interface Progress {
  /** Says that the job lives, for clients that put off their time-out on each notification. */
  beat(status: JobStatus): void;
  /** Resolves once the job has settled and its events have been passed on. */
  sent: Promise<void>;
  stop(): void;
}

function messageOf(event: JobEvent): string | undefined {
  if (event.type === 'progress') return event.message;
  if (event.type === 'stdout') return event.text.trimEnd();
  if (event.type === 'step' && event.step.type === 'tool_call' && event.step.status === 'in_progress')
    return `Calling ${String(event.step.name)}`;
  return undefined;
}

/** Passes on a job's events, if the client asked for progress. */
export function reportProgress(
  { services: { jobs, log } }: Exchange,
  request: ServerContext['mcpReq'],
  job: string,
): Progress {
  const progressToken = request._meta?.progressToken;
  if (progressToken === undefined) return { beat() {}, sent: Promise.resolve(), stop() {} };
  const stopped = new AbortController();
  const dropped = (err: unknown): void => log.debug({ err, job }, 'MCP progress was not sent');
  // It must rise with each notification, which a job's own fraction need not do.
  let progress = 0;

  const send = (text: string): Promise<void> =>
    request.notify({
      method: 'notifications/progress',
      params: { progressToken, progress: ++progress, message: text.slice(-MAX_MESSAGE_CHARS).toWellFormed() },
    });

  async function relay(): Promise<void> {
    let last: string | undefined;
    for await (const { event } of jobs.events(job, { signal: stopped.signal })) {
      const message = messageOf(event);
      if (!message || message === last) continue;
      last = message;
      await send(message);
    }
  }

  return {
    beat: (status) => void send(`Job ${job} is ${status.replace('_', ' ')}`).catch(dropped),
    sent: relay().catch(dropped),
    stop: () => stopped.abort(),
  };
}
