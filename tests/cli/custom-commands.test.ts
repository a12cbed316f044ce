import { afterEach, expect, test } from '@jest/globals';
import { join } from 'node:path';
import fc from 'fast-check';
import { readChoice } from '../../service/cli/client/questions.js';
import { readArguments } from '../../service/cli/custom/arguments.js';
import { readCommand } from '../../service/cli/custom/definition.js';
import { renderCommand } from '../../service/cli/custom/render.js';
import { cleanUp, folderWith } from './support/process.js';

afterEach(cleanUp);

async function render(text: string, args: string[] = [], signal = new AbortController().signal) {
  const command = readCommand('it', join(folderWith({ 'it.md': text }), 'it.md'));
  return renderCommand(command, readArguments(command, args).values, signal);
}

const fence = (language: string, code: string) => `\`\`\`${language}\n${code}\n\`\`\``;
const WITH_TEXT = '---\narguments: [{name: text}]\n---\n';
const TYPED = `---
template_vars: {team: Data}
arguments:
  - {name: path, required: true, help: What to read}
  - {name: --max-lines, type: int, default: 10}
  - {name: --share, type: float}
  - {name: --style, type: choice, choices: [short, long], default: short}
  - {name: staged, type: flag}
---
{{ team }} {{ path }} {{ max_lines + 1 }} {{ share }} {{ style }}
{% if staged %}
${fence('python', 'print({{ max_lines }} * 2, {{ staged }})')}
{% endif %}
${fence('json', '{"kept": "{{ path }}"}')}`;

test('arguments are typed, Jinja decides which fences run, and other fences stay', async () => {
  const kept = fence('json', '{"kept": "a"}');
  expect(await render(TYPED, ['a'])).toBe(`Data a 11  short\n${kept}`);
  const args = ['a', '--max-lines', '3', '--share=0.5', '--style', 'long', '--staged'];
  expect(await render(TYPED, args)).toBe(`Data a 4 0.5 long\n6 True\n${kept}`);
});

test('a tag at the end of a line does not join it to the next', async () => {
  expect(await render(fence('bash', 'echo a {% if true %}b{% endif %}\necho c'))).toBe('a b\nc');
});

test('a file saved on Windows gives the same text', async () => {
  expect(await render(`\uFEFF${TYPED.replaceAll('\n', '\r\n')}`, ['a', '--staged'])).toBe(
    await render(TYPED, ['a', '--staged']),
  );
});

test.each([
  [TYPED, [], 'path is required'],
  [TYPED, ['a', 'b'], 'Unexpected argument "b"'],
  [TYPED, ['a', '--max-lines', '1.5'], 'must be a whole number'],
  [TYPED, ['a', '--style', 'odd'], 'must be one of short, long'],
  ['\n---\nmodes: [chat]\n---\n', [], 'it.md, line 3: modes[0]'],
  ['---\narguments: [{name: path, required: yes}]\n---\n', [], 'path is required'],
  ['---\ndescription: Open\n', [], 'no closing ---'],
  ['```bash\necho open\n', [], 'never closed'],
  [fence('bash', 'yes'), [], 'printed more than 1 MB'],
])('a fault is named (%#)', async (text, args, cause) => {
  await expect(render(text, args)).rejects.toThrow(cause);
});

test('a fence that fails shows its status, and one that is interrupted stops', async () => {
  expect(await render(fence('exec', 'echo no >&2; exit 3'))).toBe('no\n(exit status 3)');
  await expect(render(fence('shell', 'sleep 600 | cat'), [], AbortSignal.timeout(50))).rejects.toThrow(
    'Interrupted',
  );
});

const pieces = [
  '$(echo ran)',
  '`echo ran`',
  '; echo ran',
  "'",
  '"',
  '\\',
  ' ',
  '*',
  '\n',
  '$HOME',
  '{{ 1 }}',
  'é',
  '#',
  '$&',
  `\n${fence('bash', 'echo ran')}\n`,
];
const awkwardText = fc
  .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 6 })
  .map((parts) => parts.join(''));

test.each([
  [
    'bash',
    `# it's a comment\nprintf '<%s>' {{ text }} "{{ text }}" '{{ text }}' "$(printf %s {{ text ~ '.' }})"`,
    40,
  ],
  ['python', `print("<{{ text }}>" '<{{ text }}>' + f"<{ {{ text }} }>" + """<{{ text }}.>""")`, 8],
])('an argument reaches a %s fence as data, however it is quoted', async (language, code, numRuns) => {
  const property = fc.asyncProperty(awkwardText, async (text) => {
    const rendered = await render(`${WITH_TEXT}<{{ text }}>\n${fence(language, code)}`, [text]);
    expect(rendered).toBe(`<${text}>\n<${text}><${text}><${text}><${text}.>`);
  });
  await fc.assert(property, { seed: 1, numRuns });
});

test('a survey answer is a number, an option or free text', () => {
  expect(['2', 'CSV', '7', 'as PDF'].map((answer) => readChoice(answer, ['CSV', 'Excel'], false))).toEqual([
    'Excel',
    'CSV',
    '7',
    'as PDF',
  ]);
  expect(readChoice('2', ['5', '10'], false)).toBe('2');
  expect(readChoice('1 and more', ['CSV'], true)).toEqual(['1 and more']);
});
