import { startRedis } from './redis-server.js';

/** One Redis for the whole run. Each installation has a random prefix of its own on it. */
export default async function globalSetup() {
  globalThis.sharedRedis = await startRedis(['--appendfsync', 'no']);
  process.env.OFFSTAGE_TEST_REDIS_URL = globalThis.sharedRedis.url;
}
