import type { Aui } from '../aui/index.js';
import type { Knowledge } from '../knowledge/index.js';
import type { Models } from '../models/index.js';
import type { Python } from '../python/index.js';
import type { Stages } from '../stages/index.js';
import type { Tools } from '../tools/index.js';

/** The capabilities whose definitions an assistant reads. Their work runs through `ctx.call`. */
export interface AssistantParts {
  models: Models;
  python: Python;
  tools: Tools;
  stages: Stages;
  aui: Aui;
  knowledge: Knowledge;
}
