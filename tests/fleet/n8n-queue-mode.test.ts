import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { FIRST_INSTALL_MS, startN8n } from '../e2e/n8n/server.js';
import { form } from '../e2e/n8n/workflow.js';
import { assistant, closeWorld, gate, model, n8n, openWorld, python } from '../e2e/n8n/world.js';
import { startRedis } from '../support/redis-server.js';

let redis: Awaited<ReturnType<typeof startRedis>>;
let server: Awaited<ReturnType<typeof startN8n>>;

beforeAll(async () => {
  redis = await startRedis();
  await openWorld(async () => (server = await startN8n(new URL(redis.url))));
}, FIRST_INSTALL_MS);
afterAll(async () => {
  await closeWorld();
  await redis.stop();
});

test("n8n's worker runs the nodes, with files, before and after a pause that the main process ends", async () => {
  const answer = gate();
  model.reply(({ last }) => answer.opened.then(() => `re: ${last.content}`));
  const code =
    'open("loud.txt", "w").write(open("note.txt").read().upper())\nreturn {"text": open("loud.txt").read()}';
  const workflow = await n8n.publish([
    python({ code }),
    assistant({ message: '={{ $json.text }}', tools: [], binaryFields: '', wait: 'pause' }),
  ]);
  const id = await workflow.start(form({ data: ['note.txt', 'hello'] }));
  expect((await n8n.execution(id, ['waiting'])).status).toBe('waiting');
  answer.open();

  const run = await n8n.execution(id);
  expect(run.json('Assistant')).toMatchObject([{ text: 're: HELLO' }]);
  expect(String(await n8n.binary(run.items('Python')[0].binary.data))).toBe('HELLO');
  expect(server.worker!.output().match(new RegExp(`started execution ${id}\\b`, 'g'))).toHaveLength(2);
});
