// Brings a checkout up to date, then runs `offstage` with the arguments given.
// It runs before anything is installed, so it uses Node's own modules only.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const SOURCES = [
  'service',
  'nodes',
  'credentials',
  'scripts',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
];
const STAMP = 'dist/.sources';
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

const root = fileURLToPath(new URL('..', import.meta.url));
const read = (path) => (existsSync(join(root, path)) ? readFileSync(join(root, path), 'utf8') : undefined);
const manifest = JSON.parse(read('package.json'));

function fail(message, code = 1) {
  console.error(message);
  process.exit(code);
}

function checkNode() {
  const least = manifest.engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(least, 'en', { numeric: true }) < 0)
    fail(
      `Offstage needs Node ${least} or later, and this is ${process.versions.node}. See https://nodejs.org.`,
    );
}

/** npm records what it installed, last of all, so an install by hand counts and a broken-off one does not. */
function isInstalled() {
  const installed = JSON.parse(read('node_modules/.package-lock.json') ?? '{"packages": {}}').packages;
  return Object.entries(JSON.parse(read('package-lock.json')).packages).every(
    ([path, { version, optional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional),
  );
}

function hashSources(paths, hash = createHash('sha256')) {
  for (const path of paths) {
    const place = join(root, path);
    const entry = statSync(place, { throwIfNoEntry: false });
    if (entry?.isFile()) hash.update(`${path}\0${entry.size}\0`).update(readFileSync(place));
    if (!entry?.isDirectory()) continue;
    const names = readdirSync(place).filter((name) => !name.startsWith('.') && name !== '__pycache__');
    hashSources(
      names.sort().map((name) => `${path}/${name}`),
      hash,
    );
  }
  return hash;
}

async function step(title, program, args) {
  console.error(`${title}...`);
  // In a group of its own, a signal that we pass on reaches the compiler that the step started too.
  const child = spawn(program, args, { cwd: root, stdio: ['ignore', 2, 2], detached: true });
  let received;
  const passOn = (signal) => process.kill(-child.pid, (received = signal));
  for (const signal of SIGNALS) process.on(signal, passOn);
  const [code] = await once(child, 'exit').catch((error) => fail(`${title} failed: ${error.message}`));
  for (const signal of SIGNALS) process.off(signal, passOn);
  if (received) fail(`${title} was interrupted.`, 130);
  if (code !== 0) fail(`${title} failed. The lines above say why.`);
}

checkNode();
if (!isInstalled())
  await step('Installing npm packages', 'npm', [
    'ci',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
  ]);
const sources = hashSources(SOURCES).digest('hex');
if (read(STAMP) !== sources) {
  await step('Building', process.execPath, ['scripts/build.js']);
  writeFileSync(join(root, STAMP), sources);
}
// In this same process, so that signals and the exit code need no relay.
await import(pathToFileURL(join(root, manifest.bin.offstage)).href);
