import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { parseEnv } from 'node:util';
import { cliPath } from '../../support/installation.js';
import { until } from '../../support/until.js';
import { hostFolder, installN8n } from './install.js';

const START_MS = 300_000;

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A new n8n on loopback, with the pack installed the way users install it. */
export async function startN8n() {
  const { node, program } = installN8n();
  const folder = mkdtempSync(join(tmpdir(), 'offstage-n8n-'));
  execFileSync(process.execPath, [cliPath, 'n8n', 'install', '--dir', join(folder, '.n8n')]);

  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const env = {
    ...parseEnv(readFileSync(join(hostFolder, 'offline.env'), 'utf8')),
    PATH: dirname(node) + delimiter + process.env.PATH,
    HOME: folder,
    N8N_USER_FOLDER: folder,
    N8N_ENCRYPTION_KEY: 'for-tests-only',
    N8N_PORT: String(port),
    N8N_WEBHOOK_URL: url,
    N8N_RUNNERS_BROKER_PORT: String(await freePort()),
  };
  const child = spawn(node, [program, 'start'], { env, cwd: folder, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output += text));

  async function stop() {
    child.kill();
    await exited;
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  await until(() => {
    if (child.exitCode !== null) throw new Error(`n8n exited with ${child.exitCode}:\n${output}`);
    return output.includes('Editor is now accessible');
  }, START_MS).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url, stop };
}
