import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { chromium, type Browser, type Locator, type Page } from 'playwright-core';
import which from 'which';
import { startOffstage } from '../support/installation.js';
import { startModelServer, type ModelServer } from '../support/model-server.js';
import { until } from '../support/until.js';

/** A folder. If it is set, each page is photographed into it, in light, in dark and narrow. */
const SCREENSHOTS = process.env.SCREENSHOTS;
const WINDOW = { width: 1280, height: 860 };
const BROWSER_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];
const CHART = `import pandas as pd
sales = pd.DataFrame({"city": ["Oslo", "Lima", "Pune"], "sold": [3, 7, 5]})
sales.plot.bar(x="city", y="sold", rot=0, figsize=(6, 2.2))
print("best:", sales.loc[sales.sold.idxmax(), "city"])`;
const REFUND = { type: 'function', function: { name: 'refund', parameters: { type: 'object' } } };

let app: Awaited<ReturnType<typeof startOffstage>>;
let model: ModelServer;
let browser: Browser;
let page: Page;
/** Script errors, breaches of the content policy, and requests to anywhere but the service. */
let faults: string[];

beforeAll(async () => {
  model = await startModelServer();
  const prices = { models: { scripted: { input_price: 3, output_price: 15 } } };
  const providers = { openai: { ...model.settings.providers.openai, ...prices } };
  [app, browser] = await Promise.all([
    startOffstage({ settings: { ...model.settings, providers } }),
    chromium.launch({ executablePath: await which('chromium'), args: BROWSER_FLAGS }),
  ]);
});

afterAll(async () => {
  await browser?.close();
  await app?.stop();
  await model?.close();
});

beforeEach(async () => {
  faults = [];
  page = await browser.newPage({ viewport: WINDOW });
  page.setDefaultTimeout(45_000);
  page.on('pageerror', (error) => faults.push(String(error)));
  page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => !request.url().includes(app.url) && faults.push(request.url()));
  page.on('dialog', (dialog) => void dialog.accept());
});

afterEach(async () => {
  await page.close();
  model.reset();
  expect(faults).toEqual([]);
});

const button = (name: string) => page.getByRole('button', { name, exact: true });
const field = (name: string) => page.getByLabel(name, { exact: true });
const region = (name: string) => page.getByRole('region', { name, exact: true });
const sees = (text: string | RegExp, within: Page | Locator = page) =>
  within.getByText(text).first().waitFor();
const jobIs = (status: string) => sees(status, page.getByRole('heading', { level: 1 }));
const jobOf = async (id: string) => (await app.request('GET', `/v1/jobs/${id}`)).body;

async function enter(label: string, text: string) {
  await field(label).fill(text);
  await field(label).press('Enter');
}

async function open(place: string) {
  await page.goto(`${app.url}/#/${place}`);
  await enter('API key', app.key);
  await page.getByRole('navigation').waitFor();
}

async function seesPicture(name: string) {
  await until(() =>
    page
      .getByAltText(name)
      .first()
      .evaluate((image: HTMLImageElement) => image.naturalWidth > 0),
  );
}

async function photograph(name: string) {
  if (!SCREENSHOTS) return;
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(SCREENSHOTS, `${name}-${colorScheme}.png`) });
  }
  await page.setViewportSize({ ...WINDOW, width: 420 });
  await page.screenshot({ path: join(SCREENSHOTS, `${name}-narrow.png`) });
  await page.setViewportSize(WINDOW);
}

describe('signing in', () => {
  test('the page needs no key, and is served under a strict policy', async () => {
    const response = await fetch(app.url);
    expect(response.status).toBe(200);
    const policy = response.headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'; script-src 'self';");
    expect(policy).not.toContain('unsafe');
    expect((await app.request('GET', '/assets/missing.js')).status).toBe(404);
  });

  test('a wrong key is refused, the right one lasts through a reload, and signing out forgets it', async () => {
    await page.goto(app.url);
    await enter('API key', 'wrong');
    await sees('The API key is wrong');
    await photograph('sign-in');
    await enter('API key', ` ${app.key} `);
    await page.getByRole('heading', { name: 'Jobs' }).waitFor();
    await page.reload();
    await page.getByRole('link', { name: 'Usage' }).press('Enter');
    await page.getByRole('heading', { name: 'Usage' }).waitFor();
    await button('Sign out').click();
    await field('API key').waitFor();
    expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(app.key);
  });
});

describe('jobs', () => {
  test('a run is approved from its page, whose timeline has its code, output, chart and cost', async () => {
    model.reply(
      { calls: [{ name: 'code_interpreter', arguments: { code: CHART } }] },
      '**Lima** sold the most.',
    );
    await open('jobs');
    const tools = [{ type: 'code_interpreter', approval: true }];
    await app.submit('assistant.run', { message: 'Which city sold the most?', tools });
    await page.getByRole('link', { name: 'assistant.run' }).click();
    await jobIs('needs action');
    await photograph('approval');
    await button('Approve').click();
    await jobIs('completed');
    for (const text of [
      'sales.plot.bar',
      'best: Lima',
      'Lima sold the most.',
      '10 tokens in, 5 out, cost 0.000105',
    ])
      await sees(text, region('Timeline'));
    await seesPicture('figure-1.png');
    await until(async () => (await region('Model calls').getByText('openai/scripted').count()) === 2);
    await photograph('job');
  });

  test('a job is cancelled and retried, and the list is filtered', async () => {
    model.reply({ text: 'Half an ans', hang: 'after' }, 'A whole answer.');
    const { id } = await app.submit('llm.chat', { prompt: 'Hello' });
    await open(`jobs/${id}`);
    await sees('Half an ans');
    await button('Cancel').click();
    await button('Retry').click();
    await sees('A whole answer.', region('Timeline'));
    await page.getByRole('navigation').getByRole('link', { name: 'Jobs' }).click();
    await page.getByRole('link', { name: 'llm.chat' }).nth(1).waitFor();
    await photograph('jobs');
    await field('Status').selectOption('cancelled');
    await until(async () => (await page.locator('tbody tr').count()) === 1);
    await sees(id);
  });

  test("a survey and a tool's output are answered together", async () => {
    const questions = [{ id: 'unit', title: 'Unit', question: 'Which unit?', options: ['mm', 'inch'] }];
    model.reply({ calls: [{ name: 'survey', arguments: { questions } }, { name: 'refund' }] }, 'Done.');
    const { id } = await app.run('assistant.run', { message: 'Go', tools: [{ type: 'survey' }, REFUND] });
    await open(`jobs/${id}`);
    await field('inch').check();
    await field('Output').and(page.locator('textarea')).fill('refund 7 sent');
    await button('Answer').click();
    await jobIs('completed');
    expect((await jobOf(id)).output.steps.map((step: any) => step.output)).toEqual([
      expect.stringContaining('inch'),
      expect.stringContaining('refund 7 sent'),
    ]);
  });
});

describe('chat', () => {
  test('a new assistant cites an attached file, and its thread can be opened again', async () => {
    await open('assistants');
    await field('Name').fill('Librarian');
    await field('file_search').check();
    await button('Save').click();
    await button('Start a chat').waitFor();
    await field('Instructions').fill('Cite your sources.');
    await button('Save').click();
    await sees('Saved.');
    await photograph('assistant');
    await button('Start a chat').click();

    model.reply({ calls: [{ name: 'file_search', arguments: { query: 'refunds' } }] }, ({ last }) => ({
      text: `Within **30 days**.${/【.*?】/.exec(last.content)?.[0]}`,
    }));
    await field('Message').fill('How long do refunds take?');
    const buffer = Buffer.from('# Returns\n\nRefunds are paid within 30 days of the return.');
    await page
      .locator('input[type=file]')
      .setInputFiles({ name: 'policy.md', mimeType: 'text/markdown', buffer });
    await field('Message').press('Enter');
    await sees('Within 30 days. [1]');
    expect(model.requests[0].body.messages[0].content).toContain('Cite your sources.');
    expect(await page.getByRole('article', { name: 'User' }).count()).toBe(1);

    await button('New chat').click();
    await sees('Choose an assistant');
    await page.getByRole('link', { name: 'How long do refunds take?' }).click();
    await page.getByText('[1] policy.md').click();
    await sees('Refunds are paid within 30 days', field('Sources'));
    await sees('file_search', page.getByRole('log'));
    await photograph('chat');
  });

  test('editing a copy of a built-in assistant keeps what the form does not show', async () => {
    const read = async (id: string) => (await app.request('GET', `/v1/assistants/${id}`)).body;
    await open('assistants/python-use');
    await field('Name').fill('Mine');
    await button('Save a copy').click();
    await page.getByRole('heading', { name: 'Mine' }).waitFor();
    const id = page.url().split('/').at(-1)!;
    await app.request('POST', `/v1/assistants/${id}`, { seed: 7 });
    await enter('Temperature', '0');
    await sees('Saved.');
    const { tools, instructions } = await read('python-use');
    expect(await read(id)).toMatchObject({ name: 'Mine', tools, instructions, seed: 7, temperature: 0 });
  });

  test('a reply streams in, can be cancelled, and the thread goes on', async () => {
    model.reply({ text: ['Once upon ', 'a time'], hang: 'after' }, 'The end.');
    await open('chat');
    await enter('Message', 'Tell a story');
    await sees('Once upon a time');
    await button('Cancel').click();
    await page.locator('[role=log][aria-busy=false]').waitFor();
    await enter('Message', 'A shorter one');
    await sees('The end.', page.getByRole('article', { name: 'Assistant' }));
    expect(await page.getByRole('article', { name: 'User' }).allTextContents()).toEqual([
      'Tell a story',
      'A shorter one',
    ]);
  });

  test('a thread that waits for a person still asks after a reload', async () => {
    model.reply({ calls: [{ name: 'code_interpreter', arguments: { code: '1' } }] }, 'I will not, then.');
    const tools = [{ type: 'code_interpreter', approval: true }];
    await app.run('assistant.run', { message: 'Run it', tools, thread: 'waiting' });
    await open('chat/waiting');
    await field('Comment').fill('Not today');
    await button('Deny').click();
    await sees('I will not, then.', page.getByRole('article', { name: 'Assistant' }));
    expect(model.requests[1].last.content).toContain('Not today');
  });

  test("a model's HTML stays text, and its images are not loaded", async () => {
    const html = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
    model.reply(
      `${html}\n\n![pixel](${model.url}/pixel.png) [run](javascript:alert(1))\n\n| a |\n|-|\n| x &amp; y |`,
    );
    await open('chat');
    await enter('Message', '<b>bold</b>');
    await sees(html, page.getByRole('article', { name: 'Assistant' }));
    const log = page.getByRole('log');
    await log.getByRole('cell', { name: 'x & y' }).waitFor();
    expect(await log.locator('img, script, b, a[href^=javascript]').count()).toBe(0);
    expect(await page.title()).toBe('Chat · Offstage');
  });
});

test('the screen follows the model, a person goes on from there, and earlier screens can be shown', async () => {
  const actions = [{ target_id: '0', action_type: 'set', value: 2 }];
  model.reply(
    { calls: [{ name: 'new_session' }] },
    { calls: [{ name: 'execute', arguments: { actions } }] },
    'Two pizzas are in your order.',
  );
  await open('apps/restaurant');
  await enter('Message', 'Order two pizzas');
  await sees('Total: $20', region('Screen'));
  await sees('Two pizzas are in your order.');
  expect(await page.locator('.control-id').allTextContents()).toEqual(['0', '1', '2']);

  await field('quantity').last().fill('-1');
  await field('quantity').last().press('Enter');
  await region('Screen').getByRole('alert').waitFor();
  await field('quantity').last().fill('3');
  await field('quantity').last().press('Enter');
  await sees('Total: $26');
  await button('set quantity (1) to 3').waitFor();
  await photograph('apps');
  await button('checkout').click();
  await sees('Total: $0');

  await button('set quantity (0) to 2').click();
  await sees('Total: $20', region('An earlier screen'));
  expect(await button('checkout').isDisabled()).toBe(true);
});

test('a stateful tool is stepped through forms, with its stage marked', async () => {
  const at = (stage: string) => sees(stage, page.locator('[aria-current=step] text'));
  await open('tools/example_stateful_tool');
  await button('New session').click();
  await at('init');
  await enter('x', '2');
  await at('stage_1');
  await until(() => field('Move to').evaluate((select) => select === document.activeElement));
  await photograph('stages');
  await enter('y', '3');
  await at('stage_2');
  await button('Take step').click();
  await sees('"result": 5', region('History'));
});

test('the scratchpad keeps variables, and a page that code wrote is only downloaded', async () => {
  await open('python');
  await button('Run').click();
  await page.getByRole('cell', { name: 'Lima' }).waitFor();
  await seesPicture('figure-1.png');
  await photograph('python');

  const html = '<script>document.title = sessionStorage.length</script>';
  await field('Code').fill(`open("report.html", "w").write("${html}")\nint(sales.sold.sum()) * 1001`);
  await field('Code').press('Control+Enter');
  await sees('15015');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByTitle('Download').first().click(),
  ]);
  expect(readFileSync(await download.path(), 'utf8')).toBe(html);
  // Opened by hand, the file's address is still saved, and not shown.
  const address = download.url();
  await Promise.all([page.waitForEvent('download'), page.evaluate((to) => location.assign(to), address)]);
  expect(await page.title()).toBe('Python · Offstage');
});

test('a document is uploaded to a new store, and found', async () => {
  await open('knowledge');
  await enter('Name of a new store', 'Handbook');
  await page.getByRole('heading', { name: 'Handbook' }).waitFor();
  const buffer = Buffer.from('# Leave\n\nEveryone has 25 days of holiday a year.');
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'leave.md', mimeType: 'text/markdown', buffer });
  await page.getByRole('cell', { name: 'completed' }).waitFor();
  await enter('Query', 'holiday');
  await sees('Everyone has 25 days', region('Search'));
  await photograph('knowledge');
  await button('Remove').click();
  await sees('This store has no files yet.');
});

test('usage is summed by day and model', async () => {
  model.reply({ text: 'Hi', usage: { prompt_tokens: 4321, completion_tokens: 9 } });
  await app.run('llm.chat', { prompt: 'Hello', model: 'openai/other' });
  await open('usage');
  await page.getByRole('row', { name: 'openai/other 1 0 4,321 9' }).waitFor();
  expect(await region('Tokens by day').locator('.bars > div').count()).toBe(30);
  await photograph('usage');
});

test('workers are listed, and a running job shows in its queue', async () => {
  model.reply({ hang: 'before' });
  const { id } = await app.submit('llm.chat', { prompt: 'Hello' });
  await open('workers');
  await sees(app.services.workerId);
  await sees(/^1 of \d+ slots busy/, region('llm queue'));
  await photograph('workers');
  await app.request('POST', `/v1/jobs/${id}/cancel`);
});
