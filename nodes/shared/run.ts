// What every node does: turn items into jobs, wait in the chosen way, and turn the jobs back into items.
import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import type { Batch, BatchEntry, Job } from './contract';
import { badParameter, isAgentTool, problemOf } from './failure';
import { deliver, errorFor, forEachItem, guarded, itemFor, itemIndexes, type Outcome } from './outcomes';
import { mapParallel } from './parallel';
import { requireText, type Items } from './parameters';
import { canPause, pauseUntilSettled, takePaused } from './pause';
import { submit, type Planned, type Slot, type Submission } from './submit';
import { route, type Api } from './transport';

/** Short enough for the proxies that cut a silent request at 30 s. */
const POLL_SECONDS = 25;
/** Nothing else would end a pause whose job no worker takes. */
const PAUSED_EXPIRY_MINUTES = 7 * 24 * 60;
/** A workflow is waiting, so its jobs rank as single jobs do, ahead of bulk batches. */
const PRIORITY = 5;

type Input = Record<string, unknown>;
type WaitMode = 'stay' | 'pause' | 'none';

/** The jobs of a batch in their order, each with the index of its input item. */
export type ItemsByJob = Map<string, number>;

export interface Work<Output> {
  kind: string;
  /** The input items of each job. By default, a job for each item. */
  groups?: number[][];
  /** The input of a new job, or of several, or the id of a job that exists. */
  plan(items: Items): Promise<Input | Input[] | string>;
  /** Given a job that has ended, needs action or is blocked by one that does. */
  present(job: Job<Output>, items: Items): Promise<Outcome[]> | Outcome[];
  outputs?: number;
  /** Kept on each new job, for whichever node comes to present it. */
  metadata?: IDataObject;
  /** The jobs are another node's, so Stop leaves them running. */
  onlyWatches?: boolean;
  /** Takes over waiting for a batch, to do something meanwhile. The node then never pauses. */
  attend?(itemsByJob: ItemsByJob, settled: () => Promise<Batch>): Promise<Batch>;
}

export async function runJobs<Output>(
  context: IExecuteFunctions,
  api: Api,
  work: Work<Output>,
): Promise<INodeExecutionData[][]> {
  const mode = waitMode(context, work);
  const paused = mode === 'pause' ? takePaused(context) : undefined;
  const submission = paused ?? { slots: [], batchIds: [] };

  async function finish(): Promise<Job[] | 'paused'> {
    if (!paused) await submit(context, api, await plan(context, work, mode, submission), submission);
    const jobs: Job[] = [];
    for (const id of submission.batchIds) {
      const batch = await (mode === 'stay' ? stay(id) : read(id, 0));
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
    return api.request('GET', route`/v1/batches/${id}`, { qs: { wait }, signal, patient: true });
  }

  function stay(id: string): Promise<Batch> {
    async function settled(): Promise<Batch> {
      for (;;) {
        const batch = await read(id, POLL_SECONDS);
        if (batch.status !== 'in_progress') return batch;
      }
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
  if (jobs === 'paused') return [context.getInputData()];

  const byId = new Map(jobs.map((job) => [job.id, job as Job<Output>]));
  const outcomes = await mapParallel(submission.slots, async ({ items, jobId, problem }) => {
    const job = byId.get(jobId ?? '');
    if (!job) return problem ? [{ problem, items }] : [];
    return guarded(context, items, () => present(work, job, items, mode));
  });
  return deliver(context, outcomes.flat(), work.outputs);
}

function waitMode<Output>(context: IExecuteFunctions, work: Work<Output>): WaitMode {
  const mode = context.getNodeParameter('wait', 0, 'stay') as WaitMode;
  if (mode !== 'pause') return mode;
  return work.attend || isAgentTool(context.getNode()) || !canPause(context) ? 'stay' : 'pause';
}

async function plan<Output>(
  context: IExecuteFunctions,
  work: Work<Output>,
  mode: WaitMode,
  submission: Submission,
): Promise<Planned[]> {
  const metadata = {
    n8n: {
      workflow_id: context.getWorkflow().id,
      execution_id: context.getExecutionId(),
      node: context.getNode().name,
      ...work.metadata,
    },
  };

  async function entriesFor(items: Items): Promise<BatchEntry[]> {
    const planned = await work.plan(items);
    if (typeof planned === 'string') return [{ id: planned }];
    const options = context.getNodeParameter('options', items[0], {}) as JobOptions;
    const minutes = options.expiresAfterMinutes || (mode === 'pause' ? PAUSED_EXPIRY_MINUTES : undefined);
    return [planned].flat().map((input) => ({
      kind: work.kind,
      input,
      timeout_seconds: options.timeoutSeconds || undefined,
      expires_at: minutes && Math.ceil(Date.now() / 1000 + minutes * 60),
      priority: options.priority ?? PRIORITY,
      metadata,
    }));
  }

  const groups = (work.groups ?? itemIndexes(context).map((item) => [item])) as Items[];
  const results = await mapParallel(groups, async (items): Promise<{ slot: Slot; entry?: BatchEntry }[]> => {
    const entries = await guarded(context, items, () => entriesFor(items));
    if ('problem' in entries) return [{ slot: { items, problem: entries.problem } }];
    return entries.map((entry) => ({ slot: { items }, entry }));
  });
  submission.slots = results.flat().map(({ slot }) => slot);
  return results.flat().filter((one): one is Planned => one.entry !== undefined);
}

interface JobOptions {
  timeoutSeconds?: number;
  expiresAfterMinutes?: number;
  priority?: number;
}

function present<Output>(
  work: Work<Output>,
  job: Job<Output>,
  items: Items,
  mode: WaitMode,
): Promise<Outcome[]> | Outcome[] {
  if (job.kind !== work.kind) {
    throw badParameter(
      `Job ${job.id} is of kind ${job.kind}, not ${work.kind}.`,
      'Use the node that started it.',
    );
  }
  // A node that starts jobs without waiting gives ids alone, however quick a job was.
  const isUnderWay = job.status === 'queued' || job.status === 'in_progress';
  if (mode === 'none' && (isUnderWay || !work.onlyWatches)) return [itemFor(items, receipt(job))];
  return work.present(job, items);
}

function receipt({ id, status }: Job): { job_id: string; status: string } {
  return { job_id: id, status };
}

function cancel(api: Api, id: string): Promise<Job> {
  return api.request('POST', route`/v1/jobs/${id}/cancel`);
}

async function cancelAll(api: Api, { slots }: Submission): Promise<void> {
  // Last first, so that cancelling a job does not start the one behind it on its thread.
  const ids = slots.flatMap(({ jobId }) => jobId ?? []).reverse();
  // The error that brought us here is the one to report, also when the service is gone.
  await mapParallel(ids, (id) => cancel(api, id).catch(() => undefined));
}

export function readJobId(context: IExecuteFunctions, item: number): string {
  return requireText(context, 'jobId', item, 'Job ID').trim();
}

/** The Cancel Job operation. */
export function cancelJobs(
  context: IExecuteFunctions,
  api: Api,
  outputs = 1,
): Promise<INodeExecutionData[][]> {
  return forEachItem(
    context,
    async (item) => [itemFor([item], receipt(await cancel(api, readJobId(context, item))))],
    outputs,
  );
}
