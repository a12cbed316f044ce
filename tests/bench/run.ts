// Runs the benchmarks named on the command line, or every *.bench.ts, and prints one table.
import { readdirSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { startRedis } from '../support/redis-server.js';
import type { Row } from './measure.js';

const all = readdirSync(new URL('.', import.meta.url)).filter((file) => /\.(slow-)?bench\.ts$/.test(file));
const nameOf = (file: string) => file.split('.')[0]!;
const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !all.some((file) => nameOf(file) === name));
if (unknown) throw new Error(`No benchmark is named ${unknown}. Choose from: ${all.map(nameOf).join(', ')}.`);
const files = all.filter((file) =>
  wanted.length > 0 ? wanted.includes(nameOf(file)) : file.endsWith('.bench.ts'),
);

const redis = await startRedis();
process.env.OFFSTAGE_TEST_REDIS_URL = redis.url;
console.log(
  `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log('| Measure | Offstage | Against | Target | Met |\n|---|---|---|---|---|');
try {
  for (const file of files) {
    const rows: Row[] = await (await import(`./${file}`)).default();
    for (const { measure, ours, against, target, met } of rows) {
      console.log(`| ${measure} | ${ours} | ${against} | ${target} | ${met ? 'yes' : 'NO'} |`);
    }
  }
} finally {
  await redis.stop();
}
