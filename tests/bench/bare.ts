import { fileURLToPath } from 'node:url';
import { clientFor } from '../support/client.js';
import { spawnNode } from '../support/process.js';

/** Starts bare express and BullMQ in a process of its own. `roundTrip` posts one job and waits for its result. */
export async function startBare() {
  const server = await spawnNode(
    [fileURLToPath(new URL('bare-server.js', import.meta.url))],
    process.env,
    /http:\S+(?=\n)/,
  );
  const client = clientFor(server.readyText, 'unused');
  return {
    url: `${client.url}/jobs`,
    roundTrip: () => client.ok('POST', '/jobs', { input: {} }),
    stop: server.kill,
  };
}
