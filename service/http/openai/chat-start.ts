import type { Assistant } from '../../assistants/assistant.js';
import type { RunInput, RunStep } from '../../assistants/run-schema.js';
import { fingerprint } from '../../jobs/fingerprint.js';
import type { ActionRequest, ActionResponse, Job } from '../../jobs/job.js';
import type { Services } from '../services.js';
import { historyOf, plainText, type ChatMessage } from './chat-messages.js';
import { settingsOf, type ChatRequest } from './chat-request.js';
import { catchUp, defaultExpiry, type Cursor } from './follow.js';

const CALL_ID = /^call_([0-9a-f]{24})/;
const NOBODY = 'Nobody can be asked through this chat API. Tell the user what you would have needed.';

/** A call's id names its job, so any API process can find the run that waits for it. OpenAI allows 40 characters. */
export function chatCallId(job: Job, request: ActionRequest): string {
  return `call_${job.id.slice('job_'.length)}${request.id.slice(-10)}`;
}

/** A chat has no way to show an approval or a survey, so both are turned down. */
export function declined({ id, type }: ActionRequest): ActionResponse {
  return { id, comment: NOBODY, ...(type === 'approval' ? { approve: false } : { answers: {} }) };
}

/** The same for each request of one turn: all but the calls and results that have been added since the user spoke. */
function turnOf({ tool_choice, ...settings }: RunInput, messages: ChatMessage[]): string {
  const last = messages.findLastIndex(({ role }) => role !== 'assistant' && role !== 'tool');
  // A forced choice held for the first round only.
  return fingerprint({ settings, off: tool_choice === 'none', messages: messages.slice(0, last + 1) });
}

/** The run that waits for just the tool results which end this chat, with the responses for it. */
async function findWaiting(
  { jobs }: Services,
  { messages, tool_choice }: ChatRequest,
  turn: string,
): Promise<{ id: string; responses: ActionResponse[] } | undefined> {
  const results = messages
    .slice(messages.findLastIndex(({ role }) => role !== 'tool') + 1)
    .filter((message) => message.role === 'tool');
  const hex = CALL_ID.exec(results[0]?.tool_call_id ?? '')?.[1];
  const forced = tool_choice && tool_choice !== 'auto' && tool_choice !== 'none';
  const job = hex === undefined || forced ? undefined : await jobs.find(`job_${hex}`);
  if (!job?.required_action || job.metadata.chat_turn !== turn) return undefined;

  const outputs = new Map(results.map(({ tool_call_id, content }) => [tool_call_id, plainText(content)]));
  const { requests } = job.required_action;
  const wanted = requests.filter(({ type }) => type === 'tool_output');
  if (wanted.length !== results.length || !wanted.every((call) => outputs.has(chatCallId(job, call))))
    return undefined;
  const responses = requests.map((request) =>
    wanted.includes(request)
      ? { id: request.id, output: outputs.get(chatCallId(job, request)) }
      : declined(request),
  );
  return { id: job.id, responses };
}

export interface Started {
  cursor: Cursor;
  /** What earlier requests have already been told of. */
  steps: RunStep[];
}

/**
 * Resumes the run that asked for these tool results, so that it keeps what its own tools have found. Any other
 * chat, or one whose settings have changed since, starts a run from its messages.
 */
export async function startChat(
  services: Services,
  request: ChatRequest,
  assistant: Assistant,
  { caller, signal }: { caller: string; signal: AbortSignal },
): Promise<Started> {
  const { jobs, files } = services;
  const settings = settingsOf(request, assistant);
  const chat_turn = turnOf(settings, request.messages);
  const waiting = await findWaiting(services, request, chat_turn);
  if (waiting) {
    const started = await catchUp(jobs, waiting.id, signal);
    await jobs.resume(waiting.id, waiting.responses);
    return started;
  }
  const { user, safety_identifier, store } = request;
  const id = await jobs.submit(
    {
      kind: 'assistant.run',
      input: { ...settings, ...(await historyOf(files, request.messages)), temporary_thread: !store },
      metadata: { user, safety_identifier, ...request.metadata, chat_turn },
      expires_at: defaultExpiry(services),
    },
    { caller },
  );
  return { cursor: { id }, steps: [] };
}
