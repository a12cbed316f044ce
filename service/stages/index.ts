import type { Capability, Platform } from '../jobs/capability.js';
import type { Plugins } from '../base/plugins.js';

export type Stages = Capability;

export function createStages(_platform: Platform, _plugins: Plugins): Stages {
  return { kinds: [] };
}
