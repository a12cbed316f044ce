import { createHash } from 'node:crypto';
import type { IExecuteFunctions } from 'n8n-workflow';
import type { ActionRequest, Job } from '../shared/contract';
import { badParameter } from '../shared/failure';
import { mapParallel } from '../shared/parallel';
import { asJson, readText, requireText } from '../shared/parameters';
import { route, type Api, type RequestOptions } from '../shared/transport';
import { callTool, connectedTools, toolFor } from './connected-tools';

type Response = { id: string } & Record<string, unknown>;

const ANSWERS = { approval: 'approval', answers: 'survey', output: 'tool_output' } as const;
const CHOICES = { approval: 'Approval', survey: 'Survey Answers', tool_output: 'Tool Output' };

/** Gives the job as it stands afterwards. */
export function sendResponses(
  api: Api,
  job: Job,
  responses: object[],
  waiting: Pick<RequestOptions, 'qs' | 'signal'> = {},
): Promise<Job> {
  // Safe to repeat: the service runs nothing twice.
  return api.request('POST', route`/v1/jobs/${job.id}/resume`, {
    ...waiting,
    body: { responses },
    patient: 'always',
  });
}

/** What the node's parameters answer to these requests. */
function responsesTo(requests: ActionRequest[], context: IExecuteFunctions, item: number): Response[] {
  const read = (name: string): unknown => context.getNodeParameter(name, item, '');
  const respondWith = read('respondWith') as keyof typeof ANSWERS | 'responses';
  if (respondWith === 'responses') {
    const responses = asJson(read('responses'), 'Responses');
    if (Array.isArray(responses)) return responses as Response[];
    throw badParameter('Responses is not a list.', 'Give a list such as [{"id": "…", "approve": true}].');
  }
  return requests.map(({ id, type }) => {
    if (type !== ANSWERS[respondWith]) {
      throw badParameter(
        `The run is waiting for a request of type ${type}.`,
        `Set Respond With to ${CHOICES[type]}, or to A Response for Each Request.`,
      );
    }
    if (type === 'survey') return { id, answers: asJson(read('answers'), 'Answers') };
    if (type === 'tool_output') return { id, output: read('toolOutput') };
    return { id, approve: asDecision(read('approve')), comment: readText(context, 'comment', item) };
  });
}

/** An expression may give text, and the text "false" must never count as a yes. */
function asDecision(value: unknown): boolean {
  const text = String(value).trim().toLowerCase();
  if (text === 'true' || text === 'false') return text === 'true';
  throw badParameter(
    `Approve is "${String(value)}", not true or false.`,
    'Use an expression that gives one of the two.',
  );
}

/** Names a run together with what it is asking, so that an answer cannot reach a later question. */
export function resumeIdOf({ id, required_action }: Job): string {
  const asked = JSON.stringify(required_action?.requests ?? []);
  return `${id}:${createHash('sha256').update(asked).digest('hex').slice(0, 12)}`;
}

/** The Resume operation for one item. Gives the job's id. */
export async function resume(context: IExecuteFunctions, api: Api, item: number): Promise<string> {
  const given = requireText(context, 'resumeId', item, 'Resume ID').trim();
  const job = await api.request<Job>('GET', route`/v1/jobs/${given.replace(/:.*/, '')}`);
  // A run that was only blocked, or has had its answer already, just needs waiting for.
  if (!job.required_action || (given !== job.id && given !== resumeIdOf(job))) return job.id;
  const { requests } = job.required_action;
  const tools = await connectedTools(context, item);
  const responses = responsesTo(
    requests.filter((request) => !toolFor(request, tools)),
    context,
    item,
  );
  const calls = await mapParallel(requests, async (request) => {
    const tool = toolFor(request, tools);
    return tool && !responses.some(({ id }) => id === request.id) ? [await callTool(tool, request)] : [];
  });
  await sendResponses(api, job, [...responses, ...calls.flat()]);
  return job.id;
}
