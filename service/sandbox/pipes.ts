import { constants, openSync, readSync } from 'node:fs';
import { Socket } from 'node:net';

/** Past this rate a writer is made to wait, so endless printing cannot take the worker's processor. */
const BYTES_PER_MS = 64 * 1024;
/** The most that a process can make a pipe hold. */
const MAX_PIPE_BYTES = 1024 * 1024;
const buffer = Buffer.allocUnsafe(64 * 1024);

function openEnd(path: string): number {
  return openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
}

export function openPipe(path: string): Socket {
  return new Socket({ fd: openEnd(path), writable: false });
}

export interface Tap {
  /** Delivers what has been written so far, before it returns. */
  drain(): void;
  close(): void;
}

/** Reads a named pipe as it is written. The bytes given to `onData` are valid only during the call. */
export function tapPipe(path: string, onData: (data: Buffer) => void): Tap {
  const fd = openEnd(path);
  let sincePause = 0;
  function callback(size: number): boolean {
    onData(buffer.subarray(0, size));
    if ((sincePause += size) < BYTES_PER_MS) return true;
    sincePause = 0;
    setTimeout(() => socket.resume(), 1);
    return false;
  }
  const options = { fd, writable: false, onread: { buffer, callback } };
  const socket = new Socket(options).on('error', () => undefined).resume();

  function readNow(): number {
    try {
      return readSync(fd, buffer);
    } catch {
      return 0;
    }
  }
  return {
    drain() {
      for (
        let total = 0, size;
        !socket.destroyed && total < MAX_PIPE_BYTES && (size = readNow());
        total += size
      )
        onData(buffer.subarray(0, size));
    },
    close: () => void socket.destroy(),
  };
}
