import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export interface ModelCall {
  path: string;
  headers: IncomingHttpHeaders;
  /** The request as it was sent: `model`, `messages`, `tools` and so on. */
  body: any;
  /** The last of `body.messages`. */
  last: any;
  /** The client went away before the reply was complete. */
  closed: boolean;
  /** The reply was sent to its end. */
  ended: boolean;
}

export interface ScriptedReply {
  /** A list is streamed piece by piece. */
  text?: string | string[];
  /** `arguments` that are a string are sent as they are. */
  calls?: { name: string; arguments?: unknown; id?: string }[];
  /** By default `tool_calls` or `stop`. */
  finish?: string;
  /** By default 10 and 5. With null, none is reported. */
  usage?: { prompt_tokens: number; completion_tokens: number } | null;
  /** Before the first byte. */
  delayMs?: number;
  /** Between chunks. */
  gapMs?: number;
  /** Send nothing at all; stop after the text and keep the socket open; or repeat the text for ever. */
  hang?: 'before' | 'after' | 'endless';
  /** The whole stream. An object is sent as one event (one line, on Ollama's paths), and a string as it is. */
  chunks?: (object | string)[];
  /** A plain reply in place of a stream, such as an HTTP error. A string `body` is sent as it is. */
  status?: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** A string is short for `{text}`. */
export type Reply = string | ScriptedReply;
export type Responder = (call: ModelCall) => Reply | Promise<Reply>;

export interface ModelServer {
  /** Ends in /v1, as OPENAI_BASE_URL does. */
  url: string;
  /** Settings that make this server's `openai/scripted` the default model. */
  settings: {
    models: { default: string; retry_delay_ms: number };
    providers: { openai: { base_url: string; api_key: string } };
  };
  /** The same, for a process of its own. */
  env: Record<string, string>;
  /** Chat requests so far, in order of arrival. */
  requests: ModelCall[];
  embeddingRequests: ModelCall[];
  /** Queues replies, one per request. */
  reply(...replies: (Reply | Responder)[]): void;
  /** Answers requests for which no reply is queued. A responder may wait, to hold a run at that point. */
  respond(responder: Responder | undefined): void;
  /** Replaces `wordVector`. */
  embedWith(embedder: (text: string, model: string) => number[]): void;
  /** Forgets replies, responder and requests. Like `close`, it throws if a request came that had no reply. */
  reset(): void;
  close(): Promise<void>;
}

/** A stand-in for an embedding model: texts that share words lie near each other. */
export function wordVector(text: string, dimensions = 64): number[] {
  const vector = new Array<number>(dimensions).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['']) {
    const hash = [...word].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1_000_003, 7);
    vector[hash % dimensions] += 1;
  }
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}

/** One Chat Completions chunk, for `chunks`. */
export function chunk(delta: object, finish_reason: string | null = null): object {
  const choices = [{ index: 0, delta, finish_reason }];
  return { id: 'chatcmpl-1', object: 'chat.completion.chunk', created: 1, model: 'scripted', choices };
}

function answerOf({ text = [], calls = [], finish, usage }: ScriptedReply) {
  const counts = usage === undefined ? { prompt_tokens: 10, completion_tokens: 5 } : usage;
  return {
    pieces: [text].flat(),
    calls: calls.map(({ name, arguments: given = {}, id }, index) => ({
      id: id ?? `call_${index}`,
      type: 'function',
      function: { name, arguments: typeof given === 'string' ? given : JSON.stringify(given) },
    })),
    finish_reason: finish ?? (calls.length > 0 ? 'tool_calls' : 'stop'),
    usage: counts && { ...counts, total_tokens: counts.prompt_tokens + counts.completion_tokens },
  };
}

function completionOf(reply: ScriptedReply): object {
  const { pieces, calls, finish_reason, usage } = answerOf(reply);
  const message = {
    role: 'assistant',
    content: pieces.join('') || null,
    ...(calls[0] && { tool_calls: calls }),
  };
  const choices = [{ index: 0, message, finish_reason }];
  return { id: 'chatcmpl-1', object: 'chat.completion', created: 1, model: 'scripted', choices, usage };
}

function* chunksOf(reply: ScriptedReply): Generator<object | string> {
  const { pieces, calls, finish_reason, usage } = answerOf(reply);
  yield chunk({ role: 'assistant', content: '' });
  do for (const content of pieces) yield chunk({ content });
  while (reply.hang === 'endless' && pieces.length > 0);
  if (reply.hang) return;
  for (const [index, call] of calls.entries()) {
    yield chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] });
    yield chunk({ tool_calls: [{ index, function: { arguments: call.function.arguments } }] });
  }
  yield chunk({}, finish_reason);
  if (usage) yield { ...chunk({}), choices: [], usage };
  yield 'data: [DONE]\n\n';
}

function sendPlain(res: ServerResponse, { status = 200, body, headers }: ScriptedReply): void {
  res.writeHead(status, { 'content-type': 'application/json', ...headers });
  res.end(
    typeof body === 'string' ? body : JSON.stringify(body ?? { error: { message: `Scripted ${status}` } }),
  );
}

async function send(res: ServerResponse, call: ModelCall, reply: ScriptedReply): Promise<void> {
  if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
  if (reply.hang === 'before') return;
  if (reply.status !== undefined || reply.body !== undefined) return sendPlain(res, reply);
  if (!call.body.stream && !reply.chunks) return sendPlain(res, { body: completionOf(reply) });
  const asLines = call.path.startsWith('/api/');
  res.writeHead(200, {
    'content-type': asLines ? 'application/x-ndjson' : 'text/event-stream',
    ...reply.headers,
  });
  res.flushHeaders();
  const gapMs = reply.gapMs ?? (reply.hang === 'endless' ? 20 : 0);
  for (const piece of reply.chunks ?? chunksOf(reply)) {
    if (call.closed) return;
    if (typeof piece === 'string') res.write(piece);
    else res.write(asLines ? `${JSON.stringify(piece)}\n` : `data: ${JSON.stringify(piece)}\n\n`);
    if (gapMs) await sleep(gapMs);
  }
  if (!reply.hang) res.end();
}

/** A scripted model on loopback. It speaks Chat Completions, and any other API through `chunks` or `body`. */
export async function startModelServer(initial?: Responder): Promise<ModelServer> {
  const queued: (Reply | Responder)[] = [];
  const requests: ModelCall[] = [];
  const embeddingRequests: ModelCall[] = [];
  const faults: string[] = [];
  let responder = initial;
  let embedder: (text: string, model: string) => number[] = (text) => wordVector(text);

  async function replyTo(call: ModelCall): Promise<Reply> {
    const path = call.path.split('?')[0];
    if (path.endsWith('/models')) return { body: { object: 'list', data: [{ id: 'scripted' }] } };
    if (path === '/api/tags') return { body: { models: [{ name: 'scripted:latest' }] } };
    if (/\/embed(dings)?$/.test(path)) {
      embeddingRequests.push(call);
      const embeddings = [call.body.input].flat().map((text) => embedder(text, call.body.model));
      const data = embeddings.map((embedding, index) => ({ object: 'embedding', index, embedding }));
      const tokens = embeddings.length;
      if (path === '/api/embed') return { body: { embeddings, prompt_eval_count: tokens } };
      return { body: { object: 'list', data, usage: { prompt_tokens: tokens, total_tokens: tokens } } };
    }
    requests.push(call);
    const next = queued.shift() ?? responder;
    if (next === undefined) throw new Error(`no reply is scripted for ${JSON.stringify(call.last)}`);
    return typeof next === 'function' ? next(call) : next;
  }

  const server = createServer(async (req, res) => {
    const call: ModelCall = {
      path: req.url ?? '',
      headers: req.headers,
      body: {},
      last: undefined,
      closed: false,
      ended: false,
    };
    res.on('close', () => Object.assign(call, { closed: !res.writableEnded, ended: res.writableEnded }));
    try {
      if (req.method === 'POST') call.body = await json(req);
      call.last = call.body.messages?.at(-1);
      const reply = await replyTo(call);
      await send(res, call, typeof reply === 'string' ? { text: reply } : reply);
    } catch (error) {
      // A client that is killed while it sends is no fault of the script.
      if (!req.complete) return;
      faults.push(String(error));
      sendPlain(res, { status: 400, body: { error: { message: `Scripted model: ${error}` } } });
    }
  });
  server.keepAliveTimeout = 60_000;
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const [model, api_key] = ['openai/scripted', 'sk-scripted-0123456789'];

  function reportFaults(): void {
    if (faults.length > 0) throw new Error(`The scripted model failed: ${faults.splice(0).join('; ')}`);
  }

  return {
    url,
    settings: {
      models: { default: model, retry_delay_ms: 10 },
      providers: { openai: { base_url: url, api_key } },
    },
    env: { OFFSTAGE_MODEL: model, OPENAI_BASE_URL: url, OPENAI_API_KEY: api_key },
    requests,
    embeddingRequests,
    reply: (...replies) => void queued.push(...replies),
    respond: (next) => void (responder = next),
    embedWith: (next) => void (embedder = next),
    reset() {
      queued.length = requests.length = embeddingRequests.length = 0;
      responder = initial;
      reportFaults();
    },
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
      reportFaults();
    },
  };
}
