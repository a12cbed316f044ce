import type { VNode } from 'preact';
import type { HistoryEntry } from '../../sessions/session.js';
import { get, list, url } from '../api.js';
import { time } from '../format.js';
import { LIVE_MS, useLoad, type Loaded } from '../hooks.js';
import { setQuery } from '../location.js';
import { Picker } from './form.js';

const LISTED_SESSIONS = 30;

interface Session {
  id: string;
  key: string | null;
  version: number;
  created_at: number;
}

/** `owner` is the path of a tool or an app. The session is live, so steps that others take show too. */
export function useSession<Own>(
  owner: string,
  id: string,
): Loaded<Session & Own> & { history: HistoryEntry[] } {
  const path = owner + url`/sessions/${id}`;
  const session = useLoad(() => get<Session & Own>(path), [path], LIVE_MS);
  // One job can take several steps at one version, so the whole session is compared.
  const history = useLoad(
    () => session.data && list<HistoryEntry>(`${path}/history`),
    [JSON.stringify(session.data)],
  );
  return { ...session, error: session.error ?? history.error, history: history.data ?? [] };
}

/** Puts the choice into the address, as `session`. */
export function SessionPicker({ owner, value }: { owner: string; value: string | undefined }): VNode {
  const { data = [] } = useLoad(() => list<Session>(`${owner}/sessions`, LISTED_SESSIONS), [owner, value]);
  const options = data.map(({ id, key, created_at }): [string, string] => [
    id,
    key ?? `Session of ${time(created_at)}`,
  ]);
  return (
    <Picker
      label="Session"
      value={value}
      options={[['', 'No session'], ...options]}
      onPick={(session) => setQuery({ session })}
    />
  );
}
