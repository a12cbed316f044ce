import type { Write } from '../base/redis.js';
import { idsOf, type FileInput, type FileStore } from '../files/store.js';

/** For `accept`: refuses an unknown file, and keeps the rest for as long as `holder`. */
export async function holdInputFiles(
  files: FileStore,
  given: FileInput[] | undefined,
  holder: string,
): Promise<Write[]> {
  const ids = idsOf(given);
  await Promise.all(ids.map((id, index) => files.claim(id, `input.files[${index}].file_id`)));
  return files.hold(ids, holder);
}
