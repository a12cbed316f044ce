import { spawnSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { clientFor } from '../support/client.js';
import { cliPath, newInstallation, type Installation } from '../support/installation.js';
import { startModelServer } from '../support/model-server.js';

const scratch = mkdtempSync(join(tmpdir(), 'offstage-backup-'));
const cleanUps: (() => unknown)[] = [() => rmSync(scratch, { recursive: true })];
afterAll(async () => {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
});

function offstage(site: Installation, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [cliPath, ...args], {
    env: site.env,
    encoding: 'utf8',
  });
  return { ok: status === 0, output: stdout + stderr };
}

test('a backup of a running service brings everything back on a new machine', async () => {
  const model = await startModelServer();
  cleanUps.push(model.close);
  const settings = { ...model.settings, redis: { prefix: 'backed-up' } };
  const before = await newInstallation({ settings });
  // With no Redis URL, this one has a private Redis.
  const after = await newInstallation({
    homeFiles: { 'config.toml': 'redis.prefix = "backed-up"\nserver.port = 0\nserver.api_key = "new"' },
  });
  cleanUps.push(before.close, after.close);

  const old = await before.spawn(['serve', '--queues', 'llm,tool']);
  const file = await old.upload('données.txt', 'ünï\0code');
  const named = await old.ok('POST', '/v1/keys', { name: 'shop' });
  const long = 'a long answer '.repeat(3000);
  model.reply(long, { calls: [{ name: 'lookup' }] }, 'done');
  const done = await old.run('assistant.run', { message: 'Remember 月.', thread: 'chat' });
  const tools = [{ type: 'function', function: { name: 'lookup' } }];
  const parked = await old.run('assistant.run', { message: 'Look it up.', thread: 'other', tools });
  const press = { app: 'counter', session: 's', actions: [{ target_id: '0', action_type: 'press' }] };
  await old.run('aui.execute', press);
  const events = await old.events(done.id);

  const folder = join(scratch, 'backup');
  expect(offstage(before, 'backup', folder)).toMatchObject({ ok: true });
  expect(offstage(before, 'backup', folder)).toMatchObject({
    ok: false,
    output: expect.stringContaining('not an empty folder'),
  });
  expect(offstage(before, 'restore', folder, '--replace')).toMatchObject({
    ok: false,
    output: expect.stringContaining('is running'),
  });
  await old.stop();
  expect(offstage(before, 'restore', folder)).toMatchObject({
    ok: false,
    output: expect.stringContaining('--replace'),
  });
  expect(offstage(before, 'restore', folder, '--replace')).toMatchObject({ ok: true });

  const damaged = join(scratch, 'damaged');
  cpSync(folder, damaged, { recursive: true });
  appendFileSync(join(damaged, 'files', 'files', file), 'x');
  expect(offstage(after, 'restore', damaged)).toMatchObject({
    ok: false,
    output: expect.stringContaining('damaged'),
  });
  expect(offstage(after, 'restore', folder)).toMatchObject({ ok: true });

  const { url, stop } = await after.spawn(['serve', '--queues', 'llm,tool'], model.env);
  cleanUps.push(stop);
  const restored = clientFor(url, named.key);
  expect(String(await restored.download(file))).toBe('ünï\0code');
  expect(await restored.job(done.id)).toEqual(done);
  expect(await restored.events(done.id)).toEqual(events);
  const messages = await restored.ok('GET', `/v1/threads/${done.output.thread_id}/messages?order=asc`);
  expect(messages.data.map((message: any) => message.content[0].text.value)).toEqual(['Remember 月.', long]);
  expect((await restored.run('aui.execute', press)).output.screen).toContain('Current Value: 2');
  const [{ id }] = parked.required_action.requests;
  expect((await restored.resume(parked.id, [{ id, output: 'found' }])).output.text).toBe('done');
});
