import { howToInstall, installPrograms } from '../../dist/service/cli/setup/programs.js';
import { realHome, startRedis } from './redis-server.js';

/** The manual's examples, and the line that `serve` prints, are run as they stand. */
const CURL = { title: 'curl', binaries: ['curl'], packages: { conda: 'curl', apt: 'curl', brew: 'curl' } };

export default async function globalSetup() {
  if ((await installPrograms([CURL], realHome)).length > 0)
    throw new Error(`The tests need curl. Run: ${howToInstall([CURL], realHome)}`);
  // One Redis for the whole run. Each installation has a random prefix of its own on it.
  globalThis.sharedRedis = await startRedis(['--appendfsync', 'no']);
  process.env.OFFSTAGE_TEST_REDIS_URL = globalThis.sharedRedis.url;
}
