import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { newInstallation, type Installation } from '../../support/installation.js';
import { startModelServer, type ModelServer } from '../../support/model-server.js';
import { cleanUp, cli, folderWith, startCli, type Options } from './process.js';

/** One service with a scripted model for a test file, and commands that are pointed at it. */
export function useService(homeFiles: Record<string, string> = {}) {
  const world = {} as {
    model: ModelServer;
    site: Installation;
    app: Awaited<ReturnType<Installation['start']>>;
  };
  beforeAll(async () => {
    world.model = await startModelServer();
    world.site = await newInstallation({ settings: world.model.settings, homeFiles });
    world.app = await world.site.start();
  });
  afterEach(async () => {
    await cleanUp();
    world.model.reset();
  });
  afterAll(async () => {
    await world.site.close();
    await world.model.close();
  });
  const pointed = (options: Options = {}) => ({
    ...options,
    cwd: options.cwd ?? folderWith(),
    env: { OFFSTAGE_HOME: world.site.home, OFFSTAGE_URL: world.app.url, ...options.env },
  });
  return Object.assign(world, {
    run: (args: string[], options?: Options) => cli(args, pointed(options)),
    start: (args: string[], options?: Options) => startCli(args, pointed(options)),
    terminal: (args: string[], options?: Options) => startCli(args, pointed({ ...options, terminal: true })),
  });
}

export const runsCode = (code: string) => ({ calls: [{ name: 'code_interpreter', arguments: { code } }] });

export const CTRL_C = '\x03';
export const CTRL_D = '\x04';
