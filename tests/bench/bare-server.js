// The floor that benchmarks compare with: express and BullMQ, with a job that does nothing.
import { Queue, QueueEvents, Worker } from 'bullmq';
import express from 'express';

const options = { connection: { url: process.env.OFFSTAGE_TEST_REDIS_URL }, prefix: `bare-${process.pid}` };
const queue = new Queue('bare', options);
const events = new QueueEvents('bare', options).setMaxListeners(0);
const worker = new Worker('bare', async (job) => job.data, { ...options, concurrency: 50 });
await Promise.all([events.waitUntilReady(), worker.waitUntilReady()]);
queue.setMaxListeners(0);

const app = express().post('/jobs', express.json(), async (req, res) => {
  const job = await queue.add('job', req.body);
  res.json({ output: await job.waitUntilFinished(events) });
});
const server = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
