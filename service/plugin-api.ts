export { z } from 'zod';
export { defineStatefulTool, defineTool } from './base/define-tool.js';
export type { StageContext, ToolContext, ToolFile } from './base/define-tool.js';
export { OffstageError } from './base/errors.js';
