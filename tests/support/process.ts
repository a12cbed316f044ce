import { spawn } from 'node:child_process';
import { until } from './until.js';

/** Starts a Node program, and waits until its stdout matches `ready`. `via` is a command that execs it. */
export async function spawnNode(args: string[], env: NodeJS.ProcessEnv, ready: RegExp, via: string[] = []) {
  const [command, ...rest] = [...via, process.execPath, ...args];
  const child = spawn(command!, rest, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  let stdout = '';
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    stdout += text;
    output += text;
  });
  child.stderr.setEncoding('utf8').on('data', (text) => (output += text));
  const exited = new Promise<number | null>((resolve) => child.once('exit', resolve));
  const signal = (name: NodeJS.Signals) => {
    child.kill(name);
    return exited;
  };

  const match = await until(() => {
    if (child.exitCode !== null)
      throw new Error(`${args.join(' ')} exited with ${child.exitCode}:\n${output}`);
    return ready.exec(stdout);
  }).catch((error) => {
    child.kill('SIGKILL');
    throw error;
  });
  return {
    pid: child.pid as number,
    readyText: match[0],
    exited,
    output: () => output,
    kill: () => signal('SIGKILL'),
    /** Gives the exit code. */
    stop: () => signal('SIGTERM'),
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
  };
}
