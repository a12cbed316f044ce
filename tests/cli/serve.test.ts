import { afterEach, expect, jest, test } from '@jest/globals';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/until.js';
import { cleanUp, cli, descendantsOf, folderWith, startCli, stillRunning } from './support/process.js';
import { equip, whenServing } from './support/serve.js';

afterEach(cleanUp);
// A test here starts the whole service several times.
jest.setTimeout(180_000);

const python = (code: string) => ({ kind: 'python.exec', input: { code } });
const redisPid = (home: string) => Number(readFileSync(join(home, 'redis/redis.pid'), 'utf8'));

function newHome(name = 'home') {
  const home = equip(join(folderWith(), name));
  writeFileSync(
    join(home, 'config.toml'),
    '[server]\nport = 0\n[jobs]\nlock_ms = 2000\nstall_check_ms = 250\n',
  );
  const env = { OFFSTAGE_HOME: home };
  const serve = (...flags: string[]) => whenServing(startCli(['serve', ...flags], { env }), home);
  return { home, env, serve };
}

test('serve runs the curl line that it prints, keeps its secrets, and keeps jobs through a stop and a kill', async () => {
  // The name needs quoting in a shell, and is too long for a socket's path.
  const { home, env, serve } = newHome(`it's $HOME "${'deep'.repeat(25)}"`);
  const first = await serve();
  const done = await first.runCurl();
  expect(done).toMatchObject({ status: 'completed', output: { result: 45 } });

  const key = (await cli(['key'], { env })).stdout.trim();
  const password = /requirepass (\w+)/.exec(readFileSync(join(home, 'redis/redis.conf'), 'utf8'))![1];
  for (const file of ['api-key', 'redis/redis.conf'])
    expect(statSync(join(home, file)).mode & 0o777).toBe(0o600);
  const commandLine = readFileSync(`/proc/${redisPid(home)}/cmdline`, 'utf8');
  expect(first.screen() + commandLine).not.toMatch(new RegExp(`${key}|${password}`));

  const refused = await cli(['serve'], { env });
  expect(refused.code).toBe(2);
  expect(refused.stderr).toContain(`already running on ${home} at ${first.url} (pid ${first.child.pid})`);

  let children = descendantsOf(first.child.pid!);
  expect(children).toContain(redisPid(home));
  first.child.kill('SIGTERM');
  expect((await first.ended).code).toBe(0);
  await until(() => stillRunning(children).length === 0);

  const second = await serve('--concurrency', '1');
  const running = await second.request('/v1/jobs', python('import time\ntime.sleep(1.5)\n"woke"'));
  const queued = await second.request('/v1/jobs', python('"waited"'));
  await until(async () => (await second.request(`/v1/jobs/${running.id}`)).status !== 'queued');
  children = descendantsOf(second.child.pid!);
  second.child.kill('SIGKILL');
  await until(() => stillRunning(children).length === 0);

  const third = await serve();
  const results = [done, running, queued].map(({ id }) => third.request(`/v1/jobs/${id}?wait=60`));
  expect((await Promise.all(results)).map(({ output }) => output?.result)).toEqual([45, 'woke', 'waited']);
});

test('local commands find the private Redis, which comes back when it dies and is replaced when it is orphaned', async () => {
  const { home, env, serve } = newHome();
  const first = await serve('--queues', 'llm');
  const worker = startCli(['worker', '--queues', 'code'], { env });
  const api = await whenServing(startCli(['api'], { env }), home);
  await worker.shows('ready');
  const done = await api.request('/v1/jobs?wait=60', python('6 * 7'));
  expect(done.output.result).toBe(42);

  const findings = JSON.parse((await cli(['doctor', '--json'], { env })).stdout);
  expect(findings.filter((finding: any) => finding.status === 'error')).toEqual([]);
  expect(JSON.stringify(findings)).not.toContain('Not running');

  process.kill(redisPid(home), 'SIGKILL');
  await first.shows('Starting it again');
  await until(async () => (await first.request(`/v1/jobs/${done.id}`)).status === 'completed');

  const orphan = redisPid(home);
  for (const watcher of descendantsOf(orphan)) process.kill(watcher, 'SIGKILL');
  first.child.kill('SIGKILL');
  await first.ended;
  const second = await serve('--queues', 'llm');
  await until(() => stillRunning([orphan]).length === 0);
  expect((await second.request('/v1/jobs?wait=60', python('"the same worker"'))).status).toBe('completed');
  await Promise.all([worker, api].map(({ child, ended }) => (child.kill(), ended)));
});

test('a damaged data file is reported and left as it is', async () => {
  const home = equip(folderWith({ 'redis/appendonly.aof': 'not a Redis log\n' }));
  const { code, stderr } = await cli(['serve', '--queues', 'llm'], { env: { OFFSTAGE_HOME: home } });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/did not start:[^]*redis\.log/)]);
});

test.each([
  [
    'a file that is not TOML',
    ['serve'],
    { 'config.toml': '[server]\nhost = localhost' },
    {},
    2,
    'config.toml, line 2',
  ],
  ['an unknown setting', ['serve'], { 'config.toml': '[server]\nprot = 1' }, {}, 2, 'server.prot'],
  ['a bad setting, in doctor', ['doctor'], {}, { OFFSTAGE_PORT: 'eighty' }, 1, 'server.port'],
  ['an unknown queue', ['worker', '--queues', 'llm,gpu'], {}, {}, 2, 'The queues are llm, tool, code'],
  ['a worker with no Redis', ['worker'], {}, {}, 4, 'Start `offstage serve` first'],
  [
    'an external Redis with no key',
    ['api'],
    {},
    { OFFSTAGE_REDIS_URL: 'redis://unused.invalid' },
    2,
    'needs OFFSTAGE_API_KEY',
  ],
])('%s is refused with its cause', async (_title, args, files, env, exit, cause) => {
  const { code, stdout, stderr } = await cli(args, { env: { OFFSTAGE_HOME: folderWith(files), ...env } });
  expect([code, stdout + stderr]).toEqual([exit, expect.stringContaining(cause)]);
});
