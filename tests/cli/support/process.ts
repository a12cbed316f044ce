import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import which from 'which';
import { until } from '../../support/until.js';

export const CLI = resolve('dist/service/cli/offstage.js');
const PTY = fileURLToPath(new URL('./in_terminal.py', import.meta.url));

export interface Options {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string;
  /** Runs the program on a pseudo-terminal. */
  terminal?: boolean;
}

const cleanups: (() => unknown)[] = [];

/** Stops the processes and removes the folders that this test file made. */
export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export function folderWith(files: Record<string, string> = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'offstage-cli-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  cleanups.push(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** The developer's own settings must not reach a test. */
function cleanEnvironment() {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(OFFSTAGE|OPENAI|OLLAMA|N8N)_/.test(name)),
  );
}

export function start(command: string[], { env, cwd, input, terminal }: Options = {}) {
  const fullEnv = { ...cleanEnvironment(), TERM: 'xterm', ...env };
  const child = terminal
    ? spawn(which.sync('python3'), [PTY, JSON.stringify(fullEnv), ...command], { cwd })
    : spawn(command[0], command.slice(1), { env: fullEnv, cwd });
  const seen = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (seen.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (seen.stderr += text));
  if (!terminal) child.stdin.on('error', () => undefined).end(input);
  let over = false;
  const ended = once(child, 'close').then(([code]) => ((over = true), { code, ...seen }));
  cleanups.push(() => (child.kill(), ended));
  const screen = () => stripVTControlCharacters(seen.stdout + seen.stderr).replaceAll('\r', '');
  let position = 0;
  return {
    child,
    ended,
    seen,
    screen,
    type: (keys: string) => void child.stdin.write(keys),
    /** Waits for `text` to appear after whatever was last waited for. */
    async shows(text: string) {
      await until(() => over || screen().includes(text, position)).catch(() => undefined);
      const at = screen().indexOf(text, position);
      if (at < 0) throw new Error(`${JSON.stringify(text)} did not appear in:\n${screen().slice(position)}`);
      position = at + text.length;
    },
  };
}

export const startCli = (args: string[], options?: Options) =>
  start([process.execPath, CLI, ...args], options);
export const cli = (args: string[], options?: Options) => startCli(args, options).ended;

function liveProcesses() {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
      return /^\d+$/.test(pid) && state !== 'Z' ? [{ pid: Number(pid), parent: Number(parent) }] : [];
    } catch {
      return [];
    }
  });
}

export function descendantsOf(pid: number, all = liveProcesses()): number[] {
  return all
    .filter(({ parent }) => parent === pid)
    .flatMap((child) => [child.pid, ...descendantsOf(child.pid, all)]);
}

export function stillRunning(pids: number[]) {
  return liveProcesses().filter(({ pid }) => pids.includes(pid));
}
