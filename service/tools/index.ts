import type { Capability, Platform } from '../jobs/capability.js';
import type { Plugins } from '../base/plugins.js';

export type Tools = Capability;

export function createTools(_platform: Platform, _plugins: Plugins): Tools {
  return { kinds: [] };
}
