import OpenAI from 'openai';
import { newInstallation } from '../support/installation.js';
import { startModelServer } from '../support/model-server.js';
import { median, type Row } from './measure.js';

const WARM_UP = 30;
const REPEATS = 200;
const TARGET_MS = 20;

/** From the start of the request to the first text. The rest is read too, so that no run is left going. */
async function firstToken<Event>(
  open: () => Promise<AsyncIterable<Event>>,
  isText: (event: Event) => unknown,
) {
  const start = performance.now();
  let ms: number | undefined;
  for await (const event of await open()) if (isText(event)) ms ??= performance.now() - start;
  if (ms === undefined) throw new Error('A stream had no text.');
  return ms;
}

export default async function (): Promise<Row[]> {
  const model = await startModelServer(() => ({ text: ['One', ' two'], delayMs: 20, gapMs: 2 }));
  const site = await newInstallation({ settings: model.settings });
  try {
    const api = await site.spawn(['api']);
    await site.spawn(['worker', '--queues', 'llm']);
    const direct = new OpenAI({ baseURL: model.url, apiKey: 'unused' });
    const ours = new OpenAI({ baseURL: `${api.url}/v1`, apiKey: api.key });
    const { id } = await api.ok('POST', '/v1/assistants', { instructions: 'Count.' });
    const messages = [{ role: 'user' as const, content: 'Go' }];
    const chat = (client: OpenAI) =>
      firstToken(
        () => client.chat.completions.create({ model: id, messages, stream: true }),
        ({ choices }) => choices[0]?.delta.content,
      );
    async function run() {
      const thread = await ours.beta.threads.create({ messages });
      return firstToken(
        () => ours.beta.threads.runs.create(thread.id, { assistant_id: id, stream: true }),
        ({ event }) => event === 'thread.message.delta',
      );
    }

    const samples: number[][] = [];
    for (let repeat = 0; repeat < WARM_UP + REPEATS; repeat++)
      samples.push([await chat(direct), await chat(ours), await run()]);
    const [floor, ...doors] = [0, 1, 2].map((at) =>
      median(samples.slice(WARM_UP).map((times) => times[at]!)),
    );
    return ['a chat completion', 'an Assistants API run'].map((door, at) => ({
      measure: `First token of ${door}, streamed`,
      ours: `${doors[at]!.toFixed(1)} ms (${(doors[at]! - floor!).toFixed(1)} ms more)`,
      against: `${floor!.toFixed(1)} ms, the model directly`,
      target: `under ${TARGET_MS} ms more`,
      met: doors[at]! - floor! < TARGET_MS,
    }));
  } finally {
    await Promise.all([site.close(), model.close()]);
  }
}
