import { expect, test } from '@jest/globals';
import { until } from '../../support/until.js';
import { calculator } from './workflow.js';
import { app, asAgentTool, assistant, jobsOf, model, n8n, python, runCode, stockAgent } from './world.js';

const calculate = (input: string) => ({ name: 'Calculator', arguments: { input } });
const toolResults = ({ body }: any): string[] =>
  body.messages.filter(({ role }: any) => role === 'tool').map(({ content }: any) => content);

export function toolsSuite() {
  test("Run Assistant calls n8n's tool sub-nodes, and their failures go back to the model", async () => {
    const assignments = [
      { id: '1', name: 'n', type: 'number', value: "={{ $fromAI('n', 'The divisor', 'number') }}" },
    ];
    const divide = python(
      { code: '84 // n', variables: { assignments } },
      { name: 'Divide', serves: [['Assistant', 'ai_tool']] },
    );
    model.reply(
      { calls: [calculate('111 * 3'), { name: 'Divide', arguments: { n: 0 } }] },
      { calls: [{ name: 'Divide', arguments: { n: 2 } }] },
      'Done.',
    );
    const run = await n8n.run([
      assistant({ message: 'Go.', tools: [], wait: 'pause' }),
      calculator('Assistant'),
      divide,
    ]);
    expect(run.json('Assistant')).toMatchObject([{ text: 'Done.' }]);
    expect(
      model.requests[0].body.tools.find((tool: any) => tool.function.name === 'Divide').function.parameters,
    ).toEqual({
      type: 'object',
      properties: { n: { type: 'number', description: 'The divisor' } },
      required: ['n'],
    });
    expect(toolResults(model.requests[2])).toEqual([
      '333',
      expect.stringContaining('ZeroDivisionError'),
      expect.stringContaining('"result":42'),
    ]);
  });

  test("Stop cancels a run that has had its sub-node's answer", async () => {
    model.reply({ calls: [calculate('1 + 1')] }, { hang: 'before' });
    const id = await (
      await n8n.publish([assistant({ message: 'Go.', tools: [] }), calculator('Assistant')])
    ).start();
    await until(() => model.requests.length === 2);
    await n8n.rest('POST', `executions/${id}/stop`);
    const [job] = await jobsOf(id);
    expect((await app.wait(job.id)).status).toBe('cancelled');
  });

  test('a sub-node that is called beside an approval runs at Resume', async () => {
    model.reply({ calls: [calculate('2 + 3'), ...runCode('print("approved")').calls] }, 'Done.');
    const run = await n8n.run([
      assistant({ message: 'Go.', options: { approvalTools: ['code_interpreter'] } }),
      assistant({ operation: 'resume', approve: true }, { name: 'Resume', after: [['Assistant', 1]] }),
      calculator('Assistant', 'Resume'),
    ]);
    expect(run.json('Resume')).toMatchObject([{ text: 'Done.' }]);
    expect(toolResults(model.requests[1])).toEqual(['5', expect.stringContaining('approved')]);
  });

  test('a misspelt name under Need Approval stops the node, so that no tool runs unasked', async () => {
    const onError = 'continueRegularOutput';
    const run = await n8n.run([
      assistant({ message: 'Go.', options: { approvalSubNodes: 'Calculater' } }, { onError }),
      assistant({ message: 'Go.', options: { approvalTools: ['file_search'] } }, { name: 'Other', onError }),
      calculator('Assistant'),
    ]);
    expect(run.json('Assistant')[0].details.hint).toContain('Connected: Calculator');
    expect(run.json('Other')[0].details.hint).toContain('Its tools are: code_interpreter');
  });

  test('a webhook workflow is an HTTP tool', async () => {
    const responseBody = '={{ { status: "order " + $json.body.id + " has shipped" } }}';
    const { address } = await n8n.publish(
      [
        {
          name: 'Respond',
          type: 'n8n-nodes-base.respondToWebhook',
          parameters: { respondWith: 'json', responseBody },
        },
      ],
      { responseMode: 'responseNode', options: {} },
    );
    await app.ok('PUT', '/v1/tools/order_status', {
      description: 'Look up an order',
      parameters: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
      handler: { http: { url: address } },
    });
    model.reply({ calls: [{ name: 'order_status', arguments: { id: 'A7' } }] }, ({ last }) => last.content);
    const run = await n8n.run([assistant({ message: 'Where is A7?', tools: ['order_status'] })]);
    expect(run.json('Assistant')[0].text).toContain('order A7 has shipped');
  });

  test("Python Exec is a tool of n8n's agent, which sees tracebacks and printed text", async () => {
    const call = (code: string) => ({
      calls: [{ name: 'Python', arguments: { code }, id: `call_${code.length}` }],
    });
    model.reply(call('x = 1\nprint(y)'), call('print(6 * 7)'), 'Done.');
    const tool = python(
      { codeSource: 'expression', codeExpression: "={{ $fromAI('code') }}", wait: 'pause' },
      asAgentTool,
    );
    const run = await n8n.run([...stockAgent(), tool]);
    expect(run.json('Agent')).toEqual([{ output: 'Done.' }]);
    const [failed, printed] = toolResults(model.requests[2]);
    expect(failed).toMatch(/NameError.*line 2/s);
    expect(JSON.parse(printed)).toMatchObject([{ stdout: '42\n' }]);
  });

  test("Run Assistant is a tool of n8n's agent", async () => {
    model.reply({ calls: [{ name: 'Assistant', arguments: { question: 'Colour?' } }] }, 'Blue.', 'Done.');
    const run = await n8n.run([
      ...stockAgent(),
      assistant({ message: "={{ $fromAI('question') }}" }, asAgentTool),
    ]);
    expect(run.json('Agent')).toEqual([{ output: 'Done.' }]);
    expect(model.requests[1].last.content).toBe('Colour?');
    expect(JSON.parse(model.requests[2].last.content)).toMatchObject([{ text: 'Blue.' }]);
  });
}
