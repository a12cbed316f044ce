import type { Write } from '../base/redis.js';
import type { FileInput, FileStore } from '../files/store.js';

/** For `accept`: refuses an unknown file, and keeps the rest for as long as `holder`. */
export async function holdInputFiles(
  files: FileStore,
  given: FileInput[] | undefined,
  holder: string,
): Promise<Write[]> {
  const ids = (given ?? []).map(({ file_id }) => file_id);
  await Promise.all(ids.map((id, index) => files.get(id, `input.files[${index}].file_id`)));
  return files.hold(ids, holder);
}
