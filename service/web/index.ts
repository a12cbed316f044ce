import type { Capability, Platform } from '../jobs/capability.js';

export type Web = Capability;

export function createWeb(_platform: Platform): Web {
  return { kinds: [] };
}
