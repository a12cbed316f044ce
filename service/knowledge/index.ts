import type { Capability, Platform } from '../jobs/capability.js';
import type { Models } from '../models/index.js';

export type Knowledge = Capability;

export function createKnowledge(_platform: Platform, _models: Models): Knowledge {
  return { kinds: [] };
}
