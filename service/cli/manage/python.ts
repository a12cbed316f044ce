import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { OffstageError } from '../../base/errors.js';
import type { PackageSet } from '../../python/packages/sets.js';
import type { sessionObject } from '../../python/sessions/records.js';
import type { Api } from '../client/api.js';
import { exitCodeFor, runJob } from '../client/watch.js';
import { withPrompt } from '../prompt.js';
import { note, print, printList } from '../terminal.js';

const PACKAGES = '/v1/python/packages';
const SESSIONS = '/v1/python/sessions';

/** Package names match whatever their case, and whichever of `-`, `_` and `.` they use. */
const normal = (requirement: string): string => requirement.toLowerCase().replace(/[-_.]+/g, '-');
const bareName = (requirement: string): string => normal(requirement).replace(/[^\w-].*/, '');

export async function listPackages(api: Api, json?: boolean): Promise<void> {
  printList(
    await api.list<PackageSet>(PACKAGES),
    {
      SET: (set) => set.id,
      PACKAGES: (set) => set.packages.join(' '),
      INSTALLED: (set) => set.installed.join(' '),
    },
    json,
  );
}

export async function addPackages(api: Api, packages: string[]): Promise<void> {
  note(`Building an environment with ${packages.join(', ')}...`);
  const { id, installed } = await api.post<PackageSet>(PACKAGES, { packages });
  print(`${id} is ready: ${installed.join(' ')}`);
}

export async function testPackages(api: Api, packages: string[]): Promise<void> {
  const source = readFileSync(new URL('./import_packages.py', import.meta.url), 'utf8');
  const code = `${source}\nfor requirement in requirements:\n    import_distribution(requirement)`;
  await withPrompt({ terminalOnly: true }, async (prompt) => {
    const input = { code, packages, variables: { requirements: packages } };
    process.exitCode = exitCodeFor(await runJob({ api, prompt }, { kind: 'python.exec', input }));
  });
}

/** Takes a set's id, or a package, which stands for every set that names it. */
export async function removePackages(api: Api, name: string): Promise<void> {
  const matches = (requirement: string): boolean =>
    [normal(requirement), bareName(requirement)].includes(normal(name));
  const sets = (await api.list<PackageSet>(PACKAGES)).filter(
    ({ id, packages }) => id === name || packages.some(matches),
  );
  if (sets.length === 0)
    throw new OffstageError('not_found', `No package set has the id or the package "${name}".`, {
      hint: '`offstage packages list` shows them.',
    });
  for (const { id, packages } of sets) {
    await api.delete(`${PACKAGES}/${id}`);
    print(`Removed ${id}: ${packages.join(' ')}`);
  }
}

export async function listSessions(api: Api, json?: boolean): Promise<void> {
  printList(
    await api.list<z.infer<typeof sessionObject>>(SESSIONS),
    {
      SESSION: ({ id }) => id,
      STATE: ({ worker }) => (worker ? 'live' : 'saved'),
      CALLS: ({ calls }) => calls,
      VARIABLES: ({ variables }) => variables.join(' ').slice(0, 60),
    },
    json,
  );
}

export async function resetSession(api: Api, session: string): Promise<void> {
  await api.post(`${SESSIONS}/${encodeURIComponent(session)}/reset`);
  print(`Reset ${session}.`);
}

export async function deleteSession(api: Api, session: string): Promise<void> {
  await api.delete(`${SESSIONS}/${encodeURIComponent(session)}`);
  print(`Deleted ${session}.`);
}
