import type { Plugins } from '../../base/plugins.js';
import type { Platform } from '../../jobs/capability.js';
import { sweTool } from './swe-tool.js';

export function softwarePlugins(platform: Platform): Plugins {
  return [sweTool(platform)];
}
