// What every node does: turn items into jobs, wait in the chosen way, and turn the jobs back into items.
import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import type { Batch, Job } from './contract';
import { badParameter, isAgentTool, problemOf, type Problem } from './failure';
import { cancel, cancelAll, isUnderWay, receipt } from './job-control';
import { deliver, errorFor, guarded, itemFor, type Outcome } from './outcomes';
import { mapParallel } from './parallel';
import type { Items } from './parameters';
import { canPause, pauseUntilSettled, takePaused } from './pause';
import { plan } from './plan';
import { submit } from './submit';
import { POLL_SECONDS, route, type Api } from './transport';
import type { WaitMode, Work } from './work';

/** Spares quick jobs a second request. Stop cannot cancel them until this is over, since their ids come with the reply. */
const FIRST_WAIT_SECONDS = 1;

export async function runJobs<Output>(
  context: IExecuteFunctions,
  api: Api,
  work: Work<Output>,
): Promise<INodeExecutionData[][]> {
  const mode = waitMode(context, work);
  const paused = mode === 'pause' ? takePaused(context) : undefined;
  const submission = paused ?? { slots: [], batchIds: [] };

  async function finish(): Promise<Job[] | 'paused'> {
    const wait = mode === 'stay' && !work.streams ? FIRST_WAIT_SECONDS : 0;
    const sent = paused
      ? undefined
      : await submit(context, api, await plan(context, work, mode, submission), submission, wait);
    const jobs: Job[] = [];
    for (const id of submission.batchIds) {
      const batch = mode === 'stay' ? await stay(id, sent) : (sent ?? (await read(id, 0)));
      if (mode === 'pause' && batch.status === 'in_progress') {
        await pauseUntilSettled(context, api, submission, batch);
        return 'paused';
      }
      jobs.push(...batch.jobs);
    }
    context.getExecutionCancelSignal()?.throwIfAborted();
    return jobs;
  }

  function read(id: string, wait: number): Promise<Batch> {
    const signal = context.getExecutionCancelSignal();
    return api.request('GET', route`/v1/batches/${id}`, { qs: { wait }, signal, patient: 'always' });
  }

  function stay(id: string, sent: Batch | undefined): Promise<Batch> {
    let known = sent;
    async function settled(): Promise<Batch> {
      context.getExecutionCancelSignal()?.throwIfAborted();
      let batch = known;
      known = undefined;
      while (!batch || batch.status === 'in_progress') batch = await read(id, POLL_SECONDS);
      return batch;
    }
    const slots = submission.slots.filter(({ batchId }) => batchId === id);
    return (
      work.attend?.(new Map(slots.map(({ jobId = '', items }) => [jobId, items[0]])), settled) ?? settled()
    );
  }

  const jobs = await finish().catch(async (error: unknown) => {
    // Nobody will read these jobs now: the execution was stopped, or the node is about to fail.
    if (!work.onlyWatches) await cancelAll(api, submission);
    throw error instanceof Error && 'node' in error ? error : errorFor(context, problemOf(error), []);
  });
  // A copy: n8n empties this list when it sorts out error items, and the input is needed again.
  if (jobs === 'paused') return [[...context.getInputData()]];

  const byId = new Map(jobs.map((job) => [job.id, job as Job<Output>]));
  const outcomes = await mapParallel(submission.slots, async ({ items, jobId, problem }) => {
    const job = byId.get(jobId ?? '');
    if (!job) return problem ? [{ problem, items }] : [];
    return guarded(context, items, () => present(api, work, job, items, mode));
  });
  return deliver(context, outcomes.flat(), work.outputs);
}

function waitMode<Output>(context: IExecuteFunctions, work: Work<Output>): WaitMode {
  const mode = context.getNodeParameter('wait', 0, 'stay') as WaitMode;
  if (mode !== 'pause') return mode;
  return work.attend || isAgentTool(context.getNode()) || !canPause(context) ? 'stay' : 'pause';
}

async function present<Output>(
  api: Api,
  work: Work<Output>,
  job: Job<Output>,
  items: Items,
  mode: WaitMode,
): Promise<Outcome[]> {
  if (job.kind !== work.kind) {
    throw badParameter(
      `Job ${job.id} is of kind ${job.kind}, not ${work.kind}.`,
      'Use the node that started it.',
    );
  }
  // A node that starts jobs without waiting gives ids alone, however quick a job was.
  if (mode === 'none' && (isUnderWay(job) || !work.onlyWatches)) return [itemFor(items, receipt(job))];
  if (work.canAsk || (job.status !== 'queued' && job.status !== 'requires_action'))
    return work.present(job, items);
  // The item is about to be reported as failed, so its job must not run later after all.
  if (!work.onlyWatches) await cancel(api, job.id);
  return [{ problem: heldUp(job), items }];
}

function heldUp({ id, blocked_by }: Job): Problem {
  return {
    code: 'session_busy',
    details: { job_id: id },
    ...(blocked_by
      ? {
          message: `The session is held by job ${blocked_by}, which is waiting for a person.`,
          hint: 'Resume or cancel that job, then run this node again.',
        }
      : {
          message: 'The job asked for a person, whom this node cannot wait for.',
          hint: 'Give the tool or app to Run Assistant, which has a Needs Input output.',
        }),
  };
}
