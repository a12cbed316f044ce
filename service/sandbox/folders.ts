// Folders that confined code has filled. It can make subfolders that are closed even to their owner, or nested too
// deep for a path, so the system's own tools walk them. Those follow no links.
import { execFile } from 'node:child_process';
import { rm } from 'node:fs/promises';
import { basename } from 'node:path';

function run(program: string, ...args: string[]): Promise<{ failed: boolean; stdout: string }> {
  return new Promise((resolve) => {
    execFile(program, args, (error, stdout) => resolve({ failed: error !== null, stdout }));
  });
}

export async function removeFolder(folder: string): Promise<void> {
  try {
    await rm(folder, { recursive: true, force: true });
  } catch {
    await run('chmod', '-R', 'u+rwX', folder);
    await run('rm', '-rf', folder);
  }
}

/** The disk use of each subfolder, in megabytes. */
export async function measureSubfolders(folder: string): Promise<Map<string, number>> {
  const { failed, stdout } = await run('du', '-k', '-d', '1', folder);
  // Root can read them as they are, and must not change modes in a tree that running code can rearrange.
  if (failed && process.getuid?.() !== 0) await run('chmod', '-R', 'u+rX', folder);
  const lines = stdout.split('\n').map((line) => line.split('\t'));
  return new Map(lines.map(([kilobytes, path = '']) => [basename(path), Number(kilobytes) / 1024]));
}
