import type { Plugins } from '../base/plugins.js';
import { notFound } from '../base/errors.js';
import type { Capability, Platform } from '../jobs/capability.js';
import type { McpTool, ToolSummary } from './contract.js';

export type { McpTool, ToolCallInput, ToolCallOutput, ToolSummary } from './contract.js';

export interface Tools extends Capability {
  /** Function tools and stateful tools share one namespace. */
  find(name: string): Promise<ToolSummary | undefined>;
  mcp: {
    /** The servers of mcp.json that are switched on. */
    servers(): { name: string; transport: 'stdio' | 'http' | 'sse' }[];
    /** Throws a 404 for an unknown server, and `tool_error` for one that cannot be reached. */
    listTools(server: string, signal: AbortSignal): Promise<McpTool[]>;
  };
}

export function createTools(_platform: Platform, _plugins: Plugins): Tools {
  return {
    kinds: [],
    find: () => Promise.resolve(undefined),
    mcp: { servers: () => [], listTools: (server) => Promise.reject(notFound('MCP server', server)) },
  };
}
