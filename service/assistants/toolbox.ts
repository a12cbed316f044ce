import { sha256 } from '../base/ids.js';
import type { Write } from '../base/redis.js';
import { readArguments } from '../models/index.js';
import { fencesIn, jsonObjectIn } from './fences.js';
import { toStored } from './stored.js';
import { threadKeys } from './thread-keys.js';
import { toolsetFor } from './toolsets/registry.js';
import type { Calling, Entry, FencedCall, RunScope, ToolFunction, Toolset } from './toolsets/toolset.js';

const MAX_NAME_LENGTH = 64;

export interface OpenToolset {
  entry: Entry;
  label: string;
  toolset: Toolset;
  /** The write that saves its state on the thread, if that has been set since the last time. */
  takeWrites(): Write[];
}

/** A function on offer in one round. */
export interface Offer {
  owner: OpenToolset;
  function: ToolFunction;
}

/** By the name that the model sees. */
export type Offers = Map<string, Offer>;

export async function openToolsets(scope: RunScope, states: Record<string, unknown>): Promise<OpenToolset[]> {
  const { state: stateKey } = threadKeys(scope.platform.key, scope.threadId);
  const toolsForCode = (): string[] =>
    opened.flatMap(({ entry, toolset }) => (entry.approval ? [] : (toolset.callableFromCode ?? [])));

  const opened: OpenToolset[] = await Promise.all(
    scope.settings.tools.map(async (given, at) => {
      const type = toolsetFor(given.type);
      const entry = type.entry.parse(given);
      const label = type.label?.(entry) ?? entry.type;
      const field = `toolset/${entry.type}/${label}`;
      let state = states[field];
      let changed = false;
      const set = (next: unknown): void => void ([state, changed] = [next, true]);
      const own = { key: `tools/${at}`, state: { get: () => state, set }, toolsForCode };
      return {
        entry,
        label,
        toolset: await type.open(entry, { ...scope, ...own }),
        takeWrites(): Write[] {
          if (!changed) return [];
          changed = false;
          return [['HSET', stateKey, field, toStored({ state })]];
        },
      };
    }),
  );
  return opened;
}

function usableName(name: string, taken: Offers): string {
  const plain = name.replace(/[^\w-]/g, '_');
  if (plain.length <= MAX_NAME_LENGTH && !taken.has(plain)) return plain;
  return `${plain.slice(0, MAX_NAME_LENGTH - 9)}_${sha256(`${name}/${taken.size}`).slice(0, 8)}`;
}

/** A name that two toolsets offer gets each one's label in front, unless that label is the name. */
export function offersOf(toolsets: OpenToolset[]): Offers {
  const all = toolsets.flatMap((owner) =>
    owner.toolset.functions().map((listed) => ({ owner, function: listed })),
  );
  const counts = new Map<string, number>();
  for (const {
    function: { name },
  } of all)
    counts.set(name, (counts.get(name) ?? 0) + 1);
  const offers: Offers = new Map();
  for (const offer of all) {
    const {
      owner,
      function: { name },
    } = offer;
    const clashes = counts.get(name) !== 1 && owner.label !== name;
    offers.set(usableName(clashes ? `${owner.label}_${name}` : name, offers), offer);
  }
  return offers;
}

/** The calls that a reply spells out in fenced blocks. A `tool` block can call any function. */
export function fencedCalls(text: string, offers: Offers, calling: Calling): FencedCall[] {
  return fencesIn(text).flatMap((fence): FencedCall[] => {
    if (fence.info === 'tool' && calling === 'fenced') {
      const { name, arguments: given } = jsonObjectIn(fence.body) ?? {};
      return [{ name: typeof name === 'string' ? name : 'unreadable_tool_block', ...readArguments(given) }];
    }
    for (const [name, offer] of offers) {
      const call = offer.owner.toolset.readFence?.(fence, calling);
      if (call?.name === offer.function.name) return [{ ...call, name }];
    }
    return [];
  });
}
