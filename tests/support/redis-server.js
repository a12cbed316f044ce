import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import which from 'which';
import { freePort } from '../../scripts/free-port.js';

export { freePort };

/** The home folder that `offstage setup` filled. */
export const realHome = process.env.OFFSTAGE_HOME || join(homedir(), '.offstage');

/**
 * A real Redis on loopback. After `halt`, `start` brings it back on the same port with the same data.
 * Given the path of a `sentinel` configuration, it is a Sentinel.
 */
export async function startRedis(options = [], { sentinel = '' } = {}) {
  const path = [process.env.PATH, join(realHome, 'tools', 'bin')].join(delimiter);
  const program = ['redis-server', 'valkey-server']
    .map((name) => which.sync(name, { path, nothrow: true }))
    .find(Boolean);
  if (!program) throw new Error('No Redis or Valkey was found. `npm test` installs one.');
  const port = await freePort();
  const dir = mkdtempSync(join(tmpdir(), 'offstage-redis-'));
  const role = sentinel ? [sentinel, '--sentinel'] : ['--save', '', '--appendonly', 'yes'];
  const args = [...role, '--port', String(port), '--bind', '127.0.0.1', '--dir', dir, ...options];
  let child;

  async function start() {
    child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    let output = '';
    await new Promise((resolve, reject) => {
      child.once('exit', () => reject(new Error(`Redis did not start:\n${output}`)));
      child.stdout.on('data', (chunk) => /Ready to accept|Sentinel ID/.test((output += chunk)) && resolve());
    });
  }

  async function halt() {
    if (child.exitCode !== null || child.signalCode !== null) return;
    child.kill('SIGKILL');
    await once(child, 'exit');
  }

  await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    start,
    halt,
    async stop() {
      await halt();
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
