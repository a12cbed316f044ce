// Runs n8n's community lint. Its rules look for the pack's manifest as a package.json above nodes/ and
// credentials/, where this repository has the service's, so they are run on a copy.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ESLint } from 'eslint';

const root = fileURLToPath(new URL('..', import.meta.url));
const copy = mkdtempSync(join(tmpdir(), 'offstage-pack-'));
try {
  for (const folder of ['nodes', 'credentials'])
    cpSync(join(root, folder), join(copy, folder), { recursive: true });
  cpSync(join(root, 'nodes/manifest.json'), join(copy, 'package.json'));
  const eslint = new ESLint({ cwd: copy, overrideConfigFile: join(root, 'nodes/eslint.config.js') });
  const results = await eslint.lintFiles(['package.json', '{nodes,credentials}/**/*.ts']);
  const report = await (await eslint.loadFormatter()).format(results);
  process.stdout.write(
    report.replaceAll(`${copy}/package.json`, 'nodes/manifest.json').replaceAll(`${copy}/`, ''),
  );
  if (results.some(({ messages }) => messages.length > 0)) process.exitCode = 1;
} finally {
  rmSync(copy, { recursive: true });
}
