import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';

/** What the tests and `npm run n8n` install stays here between runs, outside the checkout. */
export const cacheFolder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'offstage');

/** The path of `program`, from conda-forge `packages` that are installed into the cache's `folder` on first use. */
export function condaProgram(folder: string, packages: string[], program: string): string {
  const prefix = join(cacheFolder, folder);
  const path = join(prefix, 'bin', program);
  if (existsSync(path)) return path;
  const conda = ['micromamba', 'mamba', 'conda'].find((name) => which.sync(name, { nothrow: true }));
  if (!conda) throw new Error(`This needs ${packages.join(' ')} from conda-forge. Put micromamba on PATH.`);
  process.stderr.write(`Installing ${packages.join(' ')} into ${prefix}\n`);
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    ...packages,
  ];
  execFileSync(conda, args, { cwd: homedir(), stdio: ['ignore', 2, 2] });
  return path;
}
