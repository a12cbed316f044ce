import { spawn } from 'node:child_process';
import { once } from 'node:events';

const START_MS = 300_000;
const KEPT_CHARS = 100_000;

/** A process whose start may take minutes. */
export interface Watched {
  /** Gives its exit code and signal. */
  exited: Promise<unknown[]>;
  /** The end of what it has printed. */
  output(): string;
  /** Waits until it has printed this, and stops it if it does not. */
  printed(text: string): Promise<void>;
  stop(): Promise<void>;
}

export function watched(program: string, args: string[], env: NodeJS.ProcessEnv): Watched {
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  // Unlike its exit, this comes after the last of its output.
  const closed = new Promise((resolve) => child.once('close', resolve));
  const streams = [child.stdout, child.stderr];
  let output = '';
  for (const stream of streams)
    stream.setEncoding('utf8').on('data', (text: string) => (output = (output + text).slice(-KEPT_CHARS)));

  async function stop(): Promise<void> {
    child.kill();
    await exited;
  }

  async function printed(text: string): Promise<void> {
    const seen = await new Promise<boolean>((resolve) => {
      const look = (): void => {
        if (output.includes(text)) resolve(true);
      };
      look();
      for (const stream of streams) stream.on('data', look);
      void closed.then(() => resolve(false));
      setTimeout(resolve, START_MS, false).unref();
    });
    if (seen) return;
    await stop();
    throw new Error(`${args.join(' ')} did not get as far as "${text}":\n${output}`);
  }

  return { exited, output: () => output, printed, stop };
}
