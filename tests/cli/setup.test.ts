import { afterEach, describe, expect, test } from '@jest/globals';
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, cleanUp, cli, descendantsOf, folderWith, start, stillRunning } from './support/process.js';
import { until } from '../support/until.js';

afterEach(cleanUp);

/** Installers are scripts here, on a PATH that holds nothing else: a test must not change the machine. */
describe('setup', () => {
  const script = (body = '') =>
    `#!/bin/sh\nPATH=/usr/bin:/bin\necho "\${0##*/} $*" >> "$MACHINE/calls"\n${body}\n`;
  const installsInto = (folder: string) =>
    script(
      `[ "$1" = update ] || { mkdir -p ${folder}; for name in redis-server bwrap; do cp "$0" ${folder}/$name; done; }`,
    );
  const conda = installsInto('$OFFSTAGE_HOME/tools/bin');
  const system = installsInto('$MACHINE/bin');
  const sudo = '#!/bin/sh\nexec "$@"\n';

  function setup(programs: Record<string, string>, { uid = 1000, terminal = false, files = {} } = {}) {
    const bin = Object.entries(programs).map(([name, text]) => [`bin/${name}`, text]);
    const machine = folderWith({ ...Object.fromEntries(bin), ...files, calls: '' });
    const home = join(machine, 'home');
    const env = {
      MACHINE: machine,
      PATH: join(machine, 'bin'),
      OFFSTAGE_HOME: home,
      OFFSTAGE_PYTHON: '/bin/sh',
    };
    const asUser = ['--import', `data:text/javascript,process.getuid = () => ${uid}`];
    const running = start([process.execPath, ...asUser, CLI, 'setup'], { env, terminal });
    const calls = () => readFileSync(join(machine, 'calls'), 'utf8').split('\n').filter(Boolean);
    return { ...running, home, calls };
  }

  test('uses what is on PATH, Valkey too', async () => {
    const { ended, calls } = setup({ 'valkey-server': script(), bwrap: script(), micromamba: conda });
    expect([await ended, calls()]).toEqual([{ code: 0, stdout: '', stderr: '' }, []]);
  });

  test('prefers micromamba to apt, installs into the home folder, and says so', async () => {
    const { ended, calls, home } = setup({ micromamba: conda, 'apt-get': system }, { uid: 0 });
    expect(await ended).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('Installing Redis and bubblewrap'),
    });
    expect(calls()).toEqual([
      `micromamba create --yes --prefix ${home}/tools --override-channels --channel conda-forge redis-server bubblewrap`,
    ]);
  });

  test('adds only what is missing to the programs of an earlier run', async () => {
    const files = { 'home/tools/conda-meta/history': '', 'home/tools/bin/redis-server': script() };
    const { ended, calls } = setup({ conda }, { files });
    expect([(await ended).code, calls()]).toEqual([
      0,
      [expect.stringMatching(/^conda install .* conda-forge bubblewrap$/)],
    ]);
  });

  test('as root, turns to apt without asking when conda fails', async () => {
    const { ended, calls } = setup({ conda: script('exit 1'), 'apt-get': system }, { uid: 0 });
    expect((await ended).code).toBe(0);
    expect(calls().slice(1)).toEqual([
      'apt-get update',
      'apt-get install --yes --no-install-recommends redis-server bubblewrap',
    ]);
  });

  test.each([
    ['apt-get', 'y', 0, 2],
    ['brew', 'y', 0, 1],
    ['apt-get', 'n', 4, 0],
  ])(
    'as an ordinary user, asks at the terminal before %s, and obeys "%s"',
    async (manager, answer, code, count) => {
      const { ended, calls, shows, type } = setup({ [manager]: system, sudo }, { terminal: true });
      await shows('Install Redis and bubblewrap with');
      expect(calls()).toEqual([]);
      type(answer);
      expect([(await ended).code, calls().length]).toEqual([code, count]);
    },
  );

  test.each([
    ['apt-get', 'sudo apt-get update && sudo apt-get install --yes --no-install-recommends redis-server\n'],
    ['dnf', 'sudo dnf install valkey\n'],
  ])('with nobody to ask, prints the exact command for %s', async (manager, command) => {
    const { ended, calls } = setup({ [manager]: system, sudo });
    expect([await ended, calls()]).toMatchObject([{ code: 4, stderr: expect.stringContaining(command) }, []]);
  });

  test('goes on without bubblewrap, and says how to get it', async () => {
    const { ended } = setup({ 'redis-server': script(), 'apt-get': system });
    expect(await ended).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('--no-install-recommends bubblewrap'),
    });
  });
});

describe('the bootstrap script', () => {
  const lock = (version: string) => JSON.stringify({ packages: { '': {}, 'node_modules/a': { version } } });

  function checkout(npm = 'mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json') {
    const root = folderWith({
      'package.json': JSON.stringify({
        type: 'module',
        engines: { node: '>=20.19' },
        bin: { offstage: 'dist/cli.js' },
      }),
      'package-lock.json': lock('1.0.0'),
      'service/cli.js': 'console.log(process.argv[2]); process.exitCode = 7;',
      'scripts/bootstrap.js': readFileSync('scripts/bootstrap.js', 'utf8'),
      'scripts/build.js': "import { cpSync } from 'node:fs'; cpSync('service', 'dist', { recursive: true });",
      'bin/npm': `#!/bin/sh\n${npm}\n`,
    });
    const env = { PATH: `${root}/bin:${process.env.PATH}` };
    return {
      root,
      run: () => start([process.execPath, join(root, 'scripts/bootstrap.js'), 'serve'], { env }),
    };
  }

  test('installs and builds only what has changed, and passes on arguments and the exit code', async () => {
    const { root, run } = checkout();
    const both = 'Installing npm packages...\nBuilding...\n';
    expect(await run().ended).toEqual({ code: 7, stdout: 'serve\n', stderr: both });
    expect((await run().ended).stderr).toBe('');
    appendFileSync(join(root, 'service/cli.js'), 'console.log("new");');
    expect(await run().ended).toMatchObject({ stdout: 'serve\nnew\n', stderr: 'Building...\n' });
    writeFileSync(join(root, 'package-lock.json'), lock('1.0.1'));
    expect((await run().ended).stderr).toBe(both);
  });

  test('stops at a failed install', async () => {
    const { root, run } = checkout('exit 1');
    expect(await run().ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Installing npm packages failed'),
    });
    expect(existsSync(join(root, 'dist'))).toBe(false);
  });

  test('passes a signal on to all that a step started', async () => {
    const running = checkout('sleep 600 & echo started; wait').run();
    await running.shows('started');
    const children = descendantsOf(running.child.pid!);
    running.child.kill('SIGTERM');
    expect([children.length, (await running.ended).code]).toEqual([2, 130]);
    await until(() => stillRunning(children).length === 0);
  });
});

test('n8n install replaces an older pack and leaves other nodes alone', async () => {
  const dir = folderWith({
    'nodes/package.json': JSON.stringify({
      name: 'installed-nodes',
      dependencies: { 'n8n-nodes-other': '1.0.0' },
    }),
    'nodes/node_modules/n8n-nodes-other/package.json': '{}',
    'nodes/node_modules/n8n-nodes-offstage/old.js': '',
  });
  expect(await cli(['n8n', 'install', '--dir', dir])).toMatchObject({ code: 0, stderr: '' });
  const at = (...path: string[]) => join(dir, 'nodes', ...path);
  const { dependencies } = JSON.parse(readFileSync(at('package.json'), 'utf8'));
  const pack = 'node_modules/n8n-nodes-offstage';
  const { n8n } = JSON.parse(readFileSync(at(pack, 'package.json'), 'utf8'));
  expect(dependencies['n8n-nodes-other']).toBe('1.0.0');
  const kept = [
    at('node_modules/n8n-nodes-other'),
    at(dependencies['n8n-nodes-offstage'].replace('file:', '')),
  ];
  const installed = [...n8n.nodes, ...n8n.credentials].map((file) => at(pack, file));
  expect([...kept, ...installed, at(pack, 'old.js')].filter((path) => !existsSync(path))).toEqual([
    at(pack, 'old.js'),
  ]);
});
