import type { Config } from './config/schema.js';

/** Something that `defineTool`, `defineStatefulTool` or `defineApp` made. Each capability picks out its own type. */
export interface PluginDefinition {
  type: 'tool' | 'stateful_tool' | 'app';
  name: string;
}

export type Plugins = readonly PluginDefinition[];

export function loadPlugins(_config: Config): Promise<Plugins> {
  return Promise.resolve([]);
}
