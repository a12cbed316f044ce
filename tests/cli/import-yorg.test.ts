import { execFile } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { cliPath, newInstallation, type Installation } from '../support/installation.js';
import { startModelServer, type ModelServer } from '../support/model-server.js';

const FIXTURE = 'tests/cli/yorg';
const assistant = (n: number) => `/v1/assistants/0b9e6c1e-3f0a-4d53-9a55-6f1c2d7e8a0${n}`;
const thread = (n: number) => `7c2d1a90-55b1-4c0e-8d7a-1e4f9b3c6d0${n}`;

let site: Installation;
let app: Awaited<ReturnType<Installation['start']>>;
let model: ModelServer;

function importYorg(...args: string[]) {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile(
      process.execPath,
      [cliPath, 'import', 'yorg', '--url', app.url, ...args],
      { env: site.env },
      (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
}

async function history(n: number) {
  const { data } = await app.ok('GET', `/v1/threads/${thread(n)}/messages?order=asc`);
  return data.map(({ role, content }: any) => `${role}: ${content[0]?.text.value ?? ''}`);
}

/** A copy of the fixture with one file changed. */
function changed(file: string, from: string, to: string) {
  const folder = join(site.home, `copy-of-${file.replace(/\W/g, '')}`);
  cpSync(FIXTURE, folder, { recursive: true });
  writeFileSync(join(folder, file), readFileSync(join(folder, file), 'utf8').replace(from, to));
  return folder;
}

beforeAll(async () => {
  model = await startModelServer();
  site = await newInstallation({ settings: model.settings });
  app = await site.start({ queues: ['llm', 'tool'] });
});
afterAll(() => Promise.all([site?.close(), model?.close()]));

test('a file that cannot be read is named with its line, and nothing is imported', async () => {
  const { code, stderr } = await importYorg(
    changed('data/threads.yaml', 'created_at: 1700000300', 'created_at: soon'),
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining('threads.yaml, line 19: [1].created_at')]);
  expect((await app.request('GET', '/v1/tools/price_check')).status).toBe(404);
});

test('tools, assistants and whole histories arrive under their own ids', async () => {
  const { code, stdout, stderr } = await importYorg(FIXTURE);
  expect([code, stdout]).toEqual([
    0,
    'tools: 2 imported, 2 already there\nassistants: 2 imported\nthreads: 3 imported\n',
  ]);
  expect(stderr).toContain('"price_check" names the entity PriceCheckEntity');

  expect(await app.ok('GET', '/v1/tools/booking')).toMatchObject({
    type: 'stateful',
    description: 'Book a table',
  });
  expect(
    (await app.run('tool.call', { tool: 'price_check', arguments: { items: [] } })).error.message,
  ).toContain('no handler');
  expect(await app.ok('GET', assistant(1))).toMatchObject({
    created_at: 1700000000,
    model: 'gpt-4-1106-preview',
    tools: ['booking', 'example_stateful_tool', 'swe_tool', 'da_tool'].map((type) => ({ type })),
  });
  expect(await app.ok('GET', assistant(2))).toMatchObject({ name: '007', tools: [] });
  expect(await history(1)).toEqual([
    'user: 你好',
    'assistant: Good evening.',
    'user: 089',
    'assistant: A table for 89, then.',
    'user: ',
    'assistant: {"content":{"result":5}}',
  ]);
  expect(await history(2)).toEqual(['user: Are you open?', 'assistant: Until ten.']);
});

test('an imported thread goes on, with its assistant and its stage file', async () => {
  model.reply({ calls: [{ name: 'booking_stage_1', arguments: { guests: 4 } }] }, 'Booked.');
  const job = await app.run('assistant.run', {
    thread: thread(1),
    message: 'Make it 4',
    tools: [{ type: 'booking' }],
  });
  expect(job.output).toMatchObject({ text: 'Booked.', next_stages_info: { finish: [] } });
  expect(JSON.stringify(model.requests[0].body.messages)).toMatch(/Take bookings.*A table for 89/);
});

test('a second import doubles nothing and keeps what was changed since', async () => {
  await app.ok('PUT', '/v1/tools/price_check', { description: 'Ported', handler: { python: '1' } });
  await app.ok('POST', assistant(1), { name: 'Renamed' });
  const before = await history(1);
  const { code, stdout } = await importYorg(FIXTURE);
  expect([code, stdout]).toEqual([0, expect.stringContaining('threads: 0 imported, 3 already there')]);
  expect(await history(1)).toEqual(before);
  expect((await app.ok('GET', '/v1/tools/price_check')).description).toBe('Ported');
  expect((await app.ok('GET', assistant(1))).name).toBe('Renamed');
});

test('with --replace, a faulty stage file is named by its line and the rest still arrives', async () => {
  const { code, stderr } = await importYorg(
    changed('tools/table_booking.yaml', 'finish: []', 'finnish: []'),
    '--replace',
  );
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/table_booking.yaml: Line 18: .*unknown stage "finnish"/),
  ]);
  expect((await app.ok('GET', assistant(1))).name).toBe('Front desk');
});
