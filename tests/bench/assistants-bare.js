// The floor for many runs at once: a BullMQ worker that streams one answer with the openai client.
import { Worker } from 'bullmq';
import OpenAI from 'openai';

const openai = new OpenAI();
async function answer(job) {
  const messages = [{ role: 'user', content: job.data.message }];
  let text = '';
  for await (const chunk of await openai.chat.completions.create({
    model: 'scripted',
    messages,
    stream: true,
  }))
    text += chunk.choices[0]?.delta.content ?? '';
  return text;
}

const options = { connection: { url: process.env.OFFSTAGE_TEST_REDIS_URL }, concurrency: 100 };
const workers = Array.from({ length: 10 }, () => new Worker(process.argv[2], answer, options));
await Promise.all(workers.map((worker) => worker.waitUntilReady()));
console.log('ready');
