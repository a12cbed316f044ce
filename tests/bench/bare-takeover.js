// A BullMQ worker with its default lock and stall settings, which takes a job and never finishes it.
import { Worker } from 'bullmq';

const connection = { url: process.env.OFFSTAGE_TEST_REDIS_URL };
const worker = new Worker('takeover', () => new Promise(() => console.log('took a job')), { connection });
await worker.waitUntilReady();
console.log('ready');
