import { randomUUID } from 'node:crypto';
import { mkdir, open, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Config } from '../base/config/schema.js';
import { OffstageError } from '../base/errors.js';

export type Content = string | Uint8Array | Readable;

/** Bytes by name, shared by every process. Names are slash-separated and ours, never a user's. */
export interface BlobStore {
  /** Readers see the whole blob or none of it. Gives its size. */
  put(name: string, content: Content): Promise<number>;
  open(name: string): Promise<Readable>;
  /** Removes a blob, or all the blobs under `name/`. */
  remove(name: string): Promise<void>;
}

function diskBlobs(root: string): BlobStore {
  return {
    async put(name, content) {
      const path = join(root, name);
      const draft = `${path}.${randomUUID()}.part`;
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      try {
        await writeFile(draft, content, { mode: 0o600 });
        const { size } = await stat(draft);
        await rename(draft, path);
        return size;
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
    },
    async open(name) {
      try {
        return (await open(join(root, name))).createReadStream();
      } catch (cause) {
        throw new OffstageError('file_store_error', `The file store cannot give ${name}.`, {
          status: 500,
          hint: 'Every API and worker process needs the same file store. Check OFFSTAGE_FILES_URL.',
          cause,
        });
      }
    },
    remove: (name) => rm(join(root, name), { recursive: true, force: true }),
  };
}

export function createBlobStore({ home, files: { url } }: Config): BlobStore {
  if (url === undefined) return diskBlobs(join(home, 'files'));
  if (url.startsWith('file:///')) return diskBlobs(fileURLToPath(url));
  throw new OffstageError('invalid_config', 'The file store must be a folder, named by a file:/// URL.', {
    hint: 'Set OFFSTAGE_FILES_URL like file:///srv/offstage/files, or leave it unset.',
  });
}
