import type { Job } from '../../jobs/job.js';
import { get, list, url } from '../api.js';
import { LIVE_MS, useLoad } from '../hooks.js';

async function currentRunOf(thread: string): Promise<string | undefined> {
  const [newest] = await list<Pick<Job, 'id' | 'status'>>(url`threads/${thread}/runs`, 1);
  if (newest?.status !== 'queued') return newest?.id;
  return (await get<Job>(url`jobs/${newest.id}`)).blocked_by ?? newest.id;
}

/** The run that has the thread or had it last, wherever it began. `sent` is the last run that was started here. */
export function useCurrentRun(thread: string | undefined, sent: string | undefined): string | undefined {
  const { data } = useLoad(
    async () => ({ id: thread === undefined ? undefined : await currentRunOf(thread), sent }),
    [thread, sent],
    LIVE_MS,
  );
  // An answer from before the sending cannot know of that run.
  return data?.sent === sent ? data?.id : sent;
}
