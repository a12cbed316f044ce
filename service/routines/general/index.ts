import type { Plugins } from '../../base/plugins.js';
import type { Platform } from '../../jobs/capability.js';

export function generalPlugins(_platform: Platform): Plugins {
  return [];
}
