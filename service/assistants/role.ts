import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import type { Config } from '../base/config/schema.js';
import { messageOf, notFound, OffstageError, parse } from '../base/errors.js';
import { secretValue } from '../base/secrets.js';

export const role = z
  .object({
    name: z.string().min(1).optional(),
    short: z.string().default(''),
    detail: z.string().default(''),
    envs: z
      .record(z.string(), z.tuple([z.string(), z.string()]))
      .default({})
      .describe('`KEY: [value, description]`. Outside a role file the value is "", and KEY names a secret.'),
    packages: z
      .record(z.string(), z.array(z.string()))
      .default({})
      .describe('Preferred packages by language.'),
    tips: z
      .record(z.string(), z.object({ short: z.string().default(''), detail: z.string().default('') }))
      .default({}),
    features: z.record(z.string(), z.boolean()).default({}).describe('`exec_code`, `subtask` and `survey`.'),
  })
  .meta({ id: 'Role' });
export type Role = z.output<typeof role>;

/** The feature that switches each type of entry. A feature that a role leaves out is on. */
const FEATURE_OF: Record<string, string> = {
  code_interpreter: 'exec_code',
  workspace: 'exec_code',
  da_tool: 'exec_code',
  swe_tool: 'exec_code',
  // Another assistant has its own role, and could run code on this one's behalf.
  assistant: 'exec_code',
  subtask: 'subtask',
  survey: 'survey',
};

export function roleAllows(given: Role | null, entryType: string): boolean {
  return given?.features[FEATURE_OF[entryType] ?? ''] !== false;
}

export interface Roles {
  /** Reads `roles/*.toml` in the home folder. */
  load(): Promise<void>;
  list(): Role[];
  /** The role with no secret value in it. Throws, naming `role`, if it cannot be used. */
  resolve(given: string | Role): Role;
}

export function createRoles(config: Config): Roles {
  const named = new Map<string, Role>();

  /** The operator wrote these values, so they join `[secrets]`: from there they reach code and no record. */
  function moveValuesToSecrets({ envs, ...rest }: Role): Role {
    const kept: Role['envs'] = {};
    for (const [name, [value, description]] of Object.entries(envs)) {
      const known = config.secrets[name];
      if (value && known !== undefined && known !== value)
        throw new Error(`${name} has another value in [secrets] or in another role`);
      if (value) config.secrets = { ...config.secrets, [name]: value };
      kept[name] = ['', description];
    }
    return { ...rest, envs: kept };
  }

  async function loadFile(path: string): Promise<void> {
    try {
      const found = parse(
        role,
        parseToml(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path))),
      );
      const name = found.name ?? basename(path, '.toml');
      if (named.has(name.toLowerCase())) throw new Error(`another file defines the role "${name}"`);
      named.set(name.toLowerCase(), moveValuesToSecrets({ ...found, name }));
    } catch (cause) {
      // A TOML error goes on to quote the lines around it, which may hold a secret.
      const [problem] = messageOf(cause).split('\n');
      const line = (cause as { line?: number }).line;
      throw new OffstageError('invalid_config', `${path}${line ? `, line ${line}` : ''}: ${problem}`, {
        hint: 'Mend the role file, which must be TOML in UTF-8, or move it out of the folder.',
      });
    }
  }

  function byName(name: string): Role {
    const found = named.get(name.toLowerCase());
    if (!found)
      throw notFound('role', name, {
        param: 'role',
        hint: `Add roles/NAME.toml to the home folder and restart. Known: ${[...named.keys()].join(', ') || 'none'}.`,
      });
    // Shared role files often hold a key that was never filled in.
    const envs = Object.entries(found.envs).filter(([key]) => Object.hasOwn(config.secrets, key));
    return { ...found, envs: Object.fromEntries(envs) };
  }

  return {
    async load() {
      const folder = join(config.home, 'roles');
      const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT') return [];
        throw error;
      });
      for (const name of names.sort()) if (/^[^.].*\.toml$/.test(name)) await loadFile(join(folder, name));
    },
    list: () => [...named.keys()].map(byName),
    resolve(given) {
      if (typeof given === 'string') return byName(given);
      for (const [name, [value]] of Object.entries(given.envs)) {
        const param = `role.envs.${name}`;
        if (value)
          throw new OffstageError('invalid_request', `${param}: a value here would be stored with the job.`, {
            param,
            hint: `Put ${name} under [secrets] and give "" as its value, or use a role file.`,
          });
        secretValue(config, name, param);
      }
      return given;
    },
  };
}
