import type { Capability, Platform } from '../jobs/capability.js';
import type { AssistantParts } from './parts.js';

export type Assistants = Capability;

export function createAssistants(_platform: Platform, _parts: AssistantParts): Assistants {
  return { kinds: [] };
}
