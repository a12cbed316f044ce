import type { ModelServer } from '../support/model-server.js';

/** Retention counts from the day on which a fixture was made, so both its maker and its reader keep everything. */
const CENTURY_DAYS = 36_500;

export const settingsFor = (version: string, model: ModelServer) => ({
  ...model.settings,
  redis: { prefix: `compat-${version.replaceAll('.', '-')}` },
  jobs: { retention_days: CENTURY_DAYS },
  models: { ...model.settings.models, record_retention_days: CENTURY_DAYS },
  python: { preload: [] },
});
