import type { Config } from '../base/config/schema.js';
import { toOffstageError } from '../base/errors.js';
import type { Finding } from '../base/finding.js';
import { createCatalog } from './catalog.js';

export function checkModels(config: Config): Promise<Finding[]> {
  try {
    const { name } = createCatalog(config).target();
    return Promise.resolve([{ subject: 'Models', status: 'ok', message: `The default model is ${name}.` }]);
  } catch (error) {
    const { message, hint } = toOffstageError(error);
    return Promise.resolve([{ subject: 'Models', status: 'warning', message, fix: hint ?? undefined }]);
  }
}
