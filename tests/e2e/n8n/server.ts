import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { parseEnv } from 'node:util';
import { cliPath } from '../../support/installation.js';
import { freePort } from '../../support/redis-server.js';
import { until } from '../../support/until.js';
import { hostFolder, installN8n } from './install.js';

const START_MS = 300_000;
export const EDITOR_READY = 'Editor is now accessible';

/** Installs the pack in `folder` the way users do, and gives a way to run n8n's commands there, on loopback. */
export function n8nIn(folder: string, port: number, settings: NodeJS.ProcessEnv = {}) {
  const { node, program } = installN8n();
  execFileSync(process.execPath, [cliPath, 'n8n', 'install', '--dir', join(folder, '.n8n')]);
  const url = `http://127.0.0.1:${port}`;

  async function launch(...args: string[]) {
    const env = {
      ...parseEnv(readFileSync(join(hostFolder, 'offline.env'), 'utf8')),
      ...settings,
      PATH: dirname(node) + delimiter + process.env.PATH,
      HOME: folder,
      N8N_USER_FOLDER: folder,
      N8N_PORT: String(port),
      N8N_WEBHOOK_URL: url,
      N8N_RUNNERS_BROKER_PORT: String(await freePort()),
    };
    return watched(node, [program, ...args], env);
  }
  return { url, launch };
}

export type Watched = ReturnType<typeof watched>;

/** A process whose start may take minutes. */
export function watched(program: string, args: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const hasExited = () => child.exitCode !== null || child.signalCode !== null;
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(-100_000)));

  async function stop() {
    child.kill();
    await exited;
  }

  return {
    exited,
    stop,
    output: () => output,
    /** Waits until it has printed this, and stops it if it does not. */
    printed: (text: string) =>
      until(() => {
        if (hasExited() && !output.includes(text))
          throw new Error(`${args.join(' ')} ended early:\n${output}`);
        return output.includes(text);
      }, START_MS).catch(async (error) => {
        await stop();
        throw error;
      }),
  };
}

/** A new n8n with the pack. Given a Redis, it runs in queue mode, with one worker. */
export async function startN8n(queueRedis?: URL) {
  const folder = mkdtempSync(join(tmpdir(), 'offstage-n8n-'));
  const queueMode = queueRedis && {
    EXECUTIONS_MODE: 'queue',
    QUEUE_BULL_REDIS_HOST: queueRedis.hostname,
    QUEUE_BULL_REDIS_PORT: queueRedis.port,
  };
  const { url, launch } = n8nIn(folder, await freePort(), {
    N8N_ENCRYPTION_KEY: 'for-tests-only',
    ...queueMode,
  });
  const main = await launch('start');
  await main.printed(EDITOR_READY);
  const worker = queueMode && (await launch('worker'));

  async function stop() {
    await Promise.all([main.stop(), worker?.stop()]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  await worker?.printed('worker is now ready').catch(async (error) => {
    await stop();
    throw error;
  });
  return { url, stop, worker };
}
