// A steady load with no faults, under which nothing may grow.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { median } from '../bench/measure.js';
import { startCluster } from './cluster.js';
import { defineTools, planLoad, sendLoad } from './load.js';
import type { StandIns } from './stand-ins.js';

/** Low enough to be kept up beside other work: what Redis holds follows the rate. */
const JOBS_PER_ROUND = 50;
const ROUND_MS = 5000;
/** Retention is short, so that Redis reaches its steady size in the first quarter. */
const RETENTION_DAYS = 30 / 86_400;
const ALLOWED_GROWTH = 1.15;

const proc = (path: string) => readFileSync(`/proc/${path}`, 'utf8');

function countProcesses(pid: number | string): number {
  try {
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      proc(`${pid}/task/${task}/children`).split(' ').filter(Boolean),
    );
    return children.reduce((sum, child) => sum + countProcesses(child), 1);
  } catch {
    // It ended while it was being counted.
    return 0;
  }
}

/** Redis's bytes for each form of key name. */
async function bytesByForm(redis: Redis): Promise<Map<string, number>> {
  const bytes = new Map<string, number>();
  for (const name of await redis.keys('*')) {
    const form = name.replace(/^\{.*?\}:/, '').replace(/[0-9a-f]{12,}(-\d+)?/g, '*');
    bytes.set(form, (bytes.get(form) ?? 0) + ((await redis.memory('USAGE', name)) ?? 0));
  }
  return bytes;
}

function largestGrowths(before: Map<string, number>, after: Map<string, number>): string {
  const growths = [...after].map(([form, bytes]) => ({ form, kb: (bytes - (before.get(form) ?? 0)) / 1024 }));
  const largest = growths.sort((a, b) => b.kb - a.kb).slice(0, 5);
  return largest.map(({ form, kb }) => `${form} ${kb.toFixed(0)} KB`).join(', ');
}

export async function soak(standIns: StandIns, seconds: number, seed: number): Promise<boolean> {
  const settings = {
    jobs: { retention_days: RETENTION_DAYS },
    models: { record_retention_days: RETENTION_DAYS },
  };
  const cluster = await startCluster(standIns, { settings });
  const redis = new Redis(cluster.redisUrl);
  const api = cluster.apis()[0]!;
  const total = (measure: (pid: number) => number) =>
    cluster.pids().reduce((sum, pid) => sum + measure(pid), 0);
  const samples: Record<string, number>[] = [];
  let halfway: Map<string, number> | undefined;
  try {
    await defineTools(api, standIns.url);
    for (const end = Date.now() + seconds * 1000; Date.now() < end;) {
      const load = planLoad(JOBS_PER_ROUND, seed + samples.length);
      await Promise.all([sendLoad(load, cluster.apis, `${standIns.url}/callback`, 10), delay(ROUND_MS)]);
      // Threads stay until they are deleted.
      for (const { id } of (await api.ok('GET', '/v1/threads?limit=100')).data)
        await api.ok('DELETE', `/v1/threads/${id}`);
      samples.push({
        'memory of the five processes, MB':
          total((pid) => Number(/VmRSS:\s+(\d+)/.exec(proc(`${pid}/status`))![1])) / 1024,
        descriptors: total((pid) => readdirSync(`/proc/${pid}/fd`).length),
        processes: total(countProcesses),
        'Redis keys': await redis.dbsize(),
        'Redis memory, MB': Number(/used_memory:(\d+)/.exec(await redis.info('memory'))![1]) / 2 ** 20,
      });
      if (end - Date.now() < seconds * 500) halfway ??= await bytesByForm(redis);
    }
    console.log(`Grew most in the second half: ${largestGrowths(halfway!, await bytesByForm(redis))}`);
  } finally {
    redis.disconnect();
    await cluster.stop();
  }

  console.log(`${samples.length * JOBS_PER_ROUND} jobs in ${seconds} s. The median of each quarter:`);
  const flat = Object.keys(samples[0]!).map((name) => {
    const quarters = [0, 1, 2, 3].map((quarter) =>
      median(
        samples
          .slice((samples.length * quarter) / 4, (samples.length * (quarter + 1)) / 4)
          .map((sample) => sample[name]!),
      ),
    );
    const holds = quarters[3]! <= quarters[1]! * ALLOWED_GROWTH;
    console.log(
      `${holds ? 'flat ' : 'GROWS'} ${name}: ${quarters.map((value) => value.toFixed(1)).join(', ')}`,
    );
    return holds;
  });
  return flat.every(Boolean);
}
