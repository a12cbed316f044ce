/** A part of a request that we chose, and can change for a server that refuses it. */
export type Quirk =
  | 'stream_options'
  | 'max_tokens'
  | 'response_format'
  | 'encrypted_reasoning'
  | 'reasoning_content'
  | 'thought_signature';

interface FailureDetails {
  /** `passing` may go away by itself, `lasting` will not, and `overflow` needs a shorter prompt. */
  kind: 'passing' | 'lasting' | 'overflow';
  hint?: string;
  param?: string;
  retryAfterMs?: number;
  quirk?: Quirk;
}

/** Why one call failed. The message goes on from the model's name: "openai/gpt-4o answered 500…". */
export class Failure extends Error {
  constructor(
    message: string,
    readonly details: FailureDetails,
  ) {
    super(message);
  }
}

type ReplyHeaders = Record<string, string | string[] | undefined>;

const OVERFLOW = new RegExp(
  [
    'context_length_exceeded|exceed_context_size',
    'maximum (context|prompt|model) length',
    '(exceeds?|exceeded|greater than|longer than|larger than|overflows?) .{0,40}context (length|size|window|limit)',
    'context (length|size|window) .{0,20}exceeded',
    '(prompt|input) (is )?too long',
    'input token count.{0,40}exceeds',
    'context length of only',
  ].join('|'),
  'i',
);
const NO_CREDIT = /insufficient[_ ](quota|balance|credits)|credit balance is too low|billing_hard_limit/i;
const UNSUPPORTED = /unavailable|unsupported|not support/i;
const PARAMETER =
  /\b(temperature|top_p|seed|max_(?:completion_|output_)?tokens|response_format|parallel_tool_calls|tool_choice|reasoning_effort|tools)\b/;
const PASSING_STATUSES = new Set([408, 409, 425, 429]);

/** Servers nest their error under `error`, put it at the top, wrap it in a list, or send bare text. */
function fieldsOf(body: unknown): Record<string, unknown> {
  if (Array.isArray(body)) return fieldsOf(body[0]);
  if (typeof body !== 'object' || body === null) return { message: body };
  return 'error' in body && body.error ? { ...body, ...fieldsOf(body.error) } : { ...body };
}

function quirkIn(text: string): Quirk | undefined {
  if (/stream_options/.test(text)) return 'stream_options';
  if (/max_tokens.*use .?max_completion_tokens/i.test(text)) return 'max_tokens';
  if (/reasoning_content.*(passed back|missing)|missing.*reasoning_content/i.test(text))
    return 'reasoning_content';
  if (/missing.*thought_signature/i.test(text)) return 'thought_signature';
  if (!UNSUPPORTED.test(text) || /invalid schema/i.test(text)) return undefined;
  if (/encrypted content/i.test(text)) return 'encrypted_reasoning';
  return /response_format/.test(text) ? 'response_format' : undefined;
}

function retryAfterMs(headers: ReplyHeaders, text: string): number | undefined {
  // Gemini gives the wait in its message only.
  const inWords = /(?:retry|try again) in ([\d.]+)s\b/i.exec(text)?.[1];
  const [exact, value] = [Number(headers['retry-after-ms']), String(headers['retry-after'] ?? inWords)];
  const ms = exact >= 0 ? exact : Number(value) >= 0 ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

function hintFor(status: number, param: string | undefined): string | undefined {
  if (status === 401 || status === 403)
    return "Check the provider's key: OPENAI_API_KEY, or api_key under [providers.NAME].";
  if (status === 404)
    return "Check the model's name (GET /v1/providers lists them) and the provider's base URL.";
  if (status < 400) return "Set the provider's base URL to the address that it redirects to.";
  return param && `This model does not accept "${param}" as it was given. Change it, or leave it out.`;
}

/** Reads a server's error: an HTTP reply, or with no `status`, an error object inside a stream. */
export function serverFailure(body: unknown, status?: number, headers: ReplyHeaders = {}): Failure {
  const fields = fieldsOf(body);
  const said = fields.message ?? fields.detail ?? body;
  const text = (typeof said === 'string' ? said : JSON.stringify(said)).trim() || 'no reason given';
  const message = status === undefined ? `broke off with an error: ${text}` : `answered ${status}: ${text}`;
  const evidence = `${String(fields.code)} ${String(fields.type)} ${text}`;
  if (NO_CREDIT.test(evidence) || status === 402)
    return new Failure(message, { kind: 'lasting', hint: "Add credit, or raise the account's quota." });
  if (status !== 429 && OVERFLOW.test(evidence)) return new Failure(message, { kind: 'overflow' });
  if (status === undefined || status >= 500 || PASSING_STATUSES.has(status))
    return new Failure(message, {
      kind: 'passing',
      retryAfterMs: retryAfterMs(headers, text),
      hint:
        status === 429
          ? 'Set requests_per_minute, tokens_per_minute or max_concurrency for the provider.'
          : 'Try again later, or name fallbacks for the model.',
    });
  const named = typeof fields.param === 'string' ? fields.param : '';
  const param = PARAMETER.exec(`${named} ${text}`)?.[1]?.replace(/completion_|output_/, '');
  const quirk = quirkIn(`${text} ${named}`);
  return new Failure(message, { kind: 'lasting', param, quirk, hint: hintFor(status, param) });
}

export function unfinishedStream(): Failure {
  return new Failure('closed the stream before the end of its answer.', {
    kind: 'passing',
    hint: "Check the model server's log, and the time limits of any proxy in front of it.",
  });
}
