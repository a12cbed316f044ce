import type { FileObject, FileStore } from '../files/store.js';
import type { ToolResources } from './assistant.js';

export function codeFileIds(resources: ToolResources | null | undefined): string[] {
  return resources?.code_interpreter?.file_ids ?? [];
}

export function vectorStoreIds(resources: ToolResources | null | undefined): string[] {
  return resources?.file_search?.vector_store_ids ?? [];
}

/** Throws a 404 that names the first file which does not exist. */
export function checkCodeFiles(
  files: FileStore,
  resources: ToolResources | null | undefined,
): Promise<FileObject[]> {
  return Promise.all(
    codeFileIds(resources).map((id, at) => files.get(id, `tool_resources.code_interpreter.file_ids[${at}]`)),
  );
}
