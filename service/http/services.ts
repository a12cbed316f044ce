import type { Assistants } from '../assistants/index.js';
import type { Aui } from '../aui/index.js';
import type { Platform } from '../jobs/capability.js';
import type { Engine } from '../jobs/engine.js';
import type { KeyStore } from '../keys/store.js';
import type { Knowledge } from '../knowledge/index.js';
import type { Models } from '../models/index.js';
import type { Python } from '../python/index.js';
import type { Stages } from '../stages/index.js';
import type { Tools } from '../tools/index.js';

/** What routes can call. */
export interface Services extends Platform {
  engine: Pick<Engine, 'kinds' | 'workers' | 'stats' | 'requireRedis' | 'requireCapacity'>;
  keys: KeyStore;
  python: Python;
  models: Models;
  tools: Tools;
  stages: Stages;
  aui: Aui;
  knowledge: Knowledge;
  assistants: Assistants;
}
