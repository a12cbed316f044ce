import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';
import type { Batch, Job, OutputFile } from '../shared/contract';
import { isAgentTool } from '../shared/failure';
import { download } from '../shared/files';
import { isUnderWay, readJobId } from '../shared/job-control';
import { itemFor, jobProblem, type Outcome } from '../shared/outcomes';
import { mapParallel } from '../shared/parallel';
import { POLL_SECONDS, type Api } from '../shared/transport';
import type { ItemsByJob, Work } from '../shared/work';
import { callTool, connectedTools, hasConnectedTools, toolFor } from './connected-tools';
import { messageInput } from './message';
import { resume, resumeIdOf, sendResponses } from './resume';
import { createRelay, type Relay } from './stream';

const DONE = 0;
const NEEDS_INPUT = 1;

interface Output extends IDataObject {
  files: OutputFile[];
  steps: IDataObject[];
}

/** Send Message, Resume and Get Result differ only in how they come by their jobs. */
export function assistantWork(context: IExecuteFunctions, api: Api, operation: string): Work<Output> {
  const streams =
    !isAgentTool(context.getNode()) &&
    context.isStreaming() &&
    context.getNodeParameter('options.stream', 0, true);
  const relay = streams ? createRelay(context, api) : undefined;

  async function attend(itemsByJob: ItemsByJob, settled: () => Promise<Batch>): Promise<Batch> {
    const next = (): Promise<Batch> => (relay ? whileRelaying(relay, itemsByJob, settled()) : settled());
    // A lone run is waited for by the request that answers it, which saves a round trip per round.
    const alone = !relay && itemsByJob.size === 1;
    let batch = await next();
    for (;;) {
      const answered = await mapParallel(batch.jobs, (job) =>
        runConnectedTools(context, api, job, itemsByJob.get(job.id) ?? 0, alone ? POLL_SECONDS : 0),
      );
      const jobs = answered.filter((job) => job !== undefined);
      if (jobs.length === 0) return batch;
      batch = alone && !jobs.some(isUnderWay) ? { ...batch, jobs } : await next();
    }
  }

  return {
    kind: 'assistant.run',
    outputs: 2,
    canAsk: true,
    onlyWatches: operation === 'getResult',
    async plan([item]) {
      if (operation === 'run') return messageInput(context, api, item);
      return operation === 'resume' ? resume(context, api, item) : readJobId(context, item);
    },
    attend: relay || hasConnectedTools(context) ? attend : undefined,
    streams: relay !== undefined,
    present: (job, items) => present(context, api, job, items),
  };
}

/** Streams one run after another, so that their texts do not mix. */
async function whileRelaying(relay: Relay, itemsByJob: ItemsByJob, settling: Promise<Batch>): Promise<Batch> {
  const streams = new Map([...itemsByJob.keys()].map((id) => [id, new AbortController()]));
  const relaying = (async () => {
    for (const [id, { signal }] of streams)
      if (!signal.aborted) await relay(id, itemsByJob.get(id) ?? 0, signal);
  })();
  try {
    const batch = await settling;
    // The stream of a blocked run would stay open until someone answers the run ahead of it.
    for (const { id, status } of batch.jobs) if (status === 'queued') streams.get(id)?.abort();
    await relaying;
    return batch;
  } finally {
    for (const stream of streams.values()) stream.abort();
  }
}

/** Answers a run that waits for connected tools and nothing else. If it did, gives the run after that. */
async function runConnectedTools(
  context: IExecuteFunctions,
  api: Api,
  job: Job,
  item: number,
  wait: number,
): Promise<Job | undefined> {
  if (!job.required_action) return undefined;
  const tools = await connectedTools(context, item);
  const calls = job.required_action.requests.flatMap((request) => {
    const tool = toolFor(request, tools);
    return tool ? [() => callTool(tool, request)] : [];
  });
  if (calls.length < job.required_action.requests.length) return undefined;
  const responses = await mapParallel(calls, (call) => call());
  return sendResponses(api, job, responses, { qs: { wait }, signal: context.getExecutionCancelSignal() });
}

/** n8n's expressions may not read a property called `arguments`, so it gets a second name. */
function withInput(call: object): object {
  return 'arguments' in call ? { ...call, input: call.arguments } : call;
}

async function present(
  context: IExecuteFunctions,
  api: Api,
  job: Job<Output>,
  items: number[],
): Promise<Outcome[]> {
  const { id: job_id, status, output, blocked_by } = job;
  if (status === 'requires_action' || status === 'queued') {
    const requests = (job.required_action?.requests ?? []).map(withInput);
    return [
      itemFor(items, { job_id, resume_id: resumeIdOf(job), status, requests, blocked_by }, NEEDS_INPUT),
    ];
  }
  if (status !== 'completed' || !output) {
    const { thread_id, text, steps, usage } = output ?? ({} as IDataObject);
    return [{ problem: jobProblem(job, { thread_id, text, steps, usage }), items }];
  }
  return [
    itemFor(
      items,
      { ...output, steps: output.steps.map(withInput), job_id, status },
      DONE,
      await download(context, api, output.files),
    ),
  ];
}
