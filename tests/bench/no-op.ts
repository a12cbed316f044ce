/** A job that calls a TypeScript tool which does nothing, and the plugin that defines the tool. */
export const NO_OP = { kind: 'tool.call', input: { tool: 'no_op', arguments: {} } };

export const noOpHome = {
  'plugins/no-op.ts': `import { defineTool } from 'n8n-offstage';
export default defineTool({ name: 'no_op', description: 'Does nothing', handler: () => null });`,
};
