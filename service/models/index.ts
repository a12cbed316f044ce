import type { Capability, Platform } from '../jobs/capability.js';

export type Models = Capability;

export function createModels(_platform: Platform): Models {
  return { kinds: [] };
}
