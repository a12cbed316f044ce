import type { Plugins } from '../../base/plugins.js';
import type { Platform } from '../../jobs/capability.js';

export function analysisPlugins(_platform: Platform): Plugins {
  return [];
}
