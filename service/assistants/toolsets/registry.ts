import { appToolset } from './app.js';
import { fileSearchToolset } from './file-search.js';
import { statefulToolset } from './stateful.js';
import type { ToolsetType } from './toolset.js';

export const toolsetTypes: Record<string, ToolsetType> = {
  file_search: fileSearchToolset,
  app: appToolset,
  stateful: statefulToolset,
};
