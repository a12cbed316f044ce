// A worker with the test kinds, as a process that tests can kill and freeze. It needs `--import tsx`.
import { loadConfig } from '../../service/base/config/load.js';
import { startService } from '../../service/main.js';
import { scriptKinds } from './script-kind.js';

const service = await startService(loadConfig(), { api: true, queues: ['tool'], kinds: scriptKinds });
process.once('SIGTERM', () => service.stop().then(() => process.exit(0)));
console.log(`${service.url} ready`);
