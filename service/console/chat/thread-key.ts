import { useRef } from 'preact/hooks';

/** A `key` for a `Conversation`. It changes with the thread, but not for the thread that the conversation itself made. */
export function useThreadKey(thread: string | undefined): { key: number; adopt: (id: string) => void } {
  const { current } = useRef({ thread, key: 0, adopted: undefined as string | undefined });
  if (thread !== current.thread) {
    if (thread === undefined || thread !== current.adopted) current.key += 1;
    Object.assign(current, { thread, adopted: undefined });
  }
  return { key: current.key, adopt: (id) => (current.adopted = id) };
}
