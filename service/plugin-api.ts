export { z } from 'zod';
export { defineStatefulTool, defineTool } from './base/define-tool.js';
export type { StageContext, ToolContext, ToolFile } from './base/define-tool.js';
export { OffstageError } from './base/errors.js';
export { defineApp, ui } from './aui/authoring.js';
export type { App, AppContext, Signal, View } from './aui/authoring.js';
