import type { Capability, Platform } from '../jobs/capability.js';
import type { Plugins } from '../base/plugins.js';

export type Aui = Capability;

export function createAui(_platform: Platform, _plugins: Plugins): Aui {
  return { kinds: [] };
}
