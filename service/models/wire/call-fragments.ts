import { z } from 'zod';
import type { RawCall } from './wire.js';

export const callFragment = z.object({
  index: z.number().nullish(),
  id: z.union([z.string(), z.number()]).nullish(),
  function: z.object({ name: z.string().nullish(), arguments: z.unknown().optional() }).nullish(),
  extra_content: z.unknown().optional(),
});
export type CallFragment = z.infer<typeof callFragment>;

interface Draft extends RawCall, Pick<CallFragment, 'index' | 'id'> {
  arguments: string;
  /** Opened by a repeat of the name before it. If no arguments follow, that was only a repeat. */
  doubtful: boolean;
}

function isWholeObject(text: string): boolean {
  if (!text.trimEnd().endsWith('}')) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The call that a fragment points at, as far as its index and id tell. */
function addressee(drafts: Draft[], { index, id, function: part }: CallFragment): Draft | undefined {
  const atIndex = typeof index === 'number' ? drafts.filter((draft) => draft.index === index) : drafts;
  const withId = id ? atIndex.findLast((draft) => draft.id === id) : undefined;
  if (withId) return withId;
  const latest = atIndex.at(-1);
  if (part?.name) return id && latest?.id ? undefined : latest;
  return latest ?? (id ? undefined : drafts.at(-1));
}

/**
 * Joins streamed fragments into calls. Servers leave out `index`, give every call index 0, and send empty or
 * repeated ids, so a call also ends where a name follows arguments that are complete.
 */
export function joinFragments(fragments: CallFragment[]): RawCall[] {
  const drafts: Draft[] = [];
  for (const fragment of fragments) {
    const name = fragment.function?.name ?? '';
    const given = fragment.function?.arguments ?? '';
    const piece = typeof given === 'string' ? given : JSON.stringify(given);
    let draft = addressee(drafts, fragment);
    const renamed = Boolean(name && draft?.name && name !== draft.name);
    const repeated =
      name !== '' && name === draft?.name && /^\s*(\{|$)/.test(piece) && isWholeObject(draft.arguments);
    if (!draft || renamed || repeated) {
      draft = { index: fragment.index, id: fragment.id, name, arguments: '', doubtful: repeated };
      drafts.push(draft);
    }
    draft.name ||= name;
    // Some gateways open a call with `{}` and then stream its real arguments.
    draft.arguments = draft.arguments === '{}' && piece.trim() ? piece : draft.arguments + piece;
    if (fragment.extra_content) draft.data = { extra_content: fragment.extra_content };
  }
  return drafts
    .filter((draft) => draft.arguments !== '' || (draft.name !== '' && !draft.doubtful))
    .map(({ index, id, doubtful, ...call }) => call);
}
