import type { Capability, Platform } from '../jobs/capability.js';

export type Python = Capability;

export function createPython(_platform: Platform): Python {
  return { kinds: [] };
}
