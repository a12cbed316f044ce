import { OffstageError } from '../base/errors.js';
import type { Platform } from '../jobs/capability.js';
import { createCatalog } from './catalog.js';
import type { Models } from './types.js';

export { checkResponseFormat, responseFormat, type ResponseFormat } from './response-format.js';
export { estimateTextTokens, estimateTokens } from './tokens.js';
export type * from './types.js';
export { addUsage, usage, type Usage } from './usage.js';

export function createModels({ config }: Platform): Models {
  const catalog = createCatalog(config);
  const unavailable = (): Promise<never> =>
    Promise.reject(new OffstageError('model_error', 'This build cannot call models.'));
  return {
    kinds: [],
    resolve(name, param) {
      const { settings, ...model } = catalog.target(name, param);
      return model;
    },
    complete: unavailable,
    conform: unavailable,
    embed: unavailable,
  };
}
