import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AppObject } from '../../aui/catalog.js';
import type { Action, ExecuteInput, ExecuteOutput } from '../../aui/contract.js';
import type { HistoryEntry } from '../../sessions/session.js';
import { list, run, url } from '../api.js';
import { AssistantPicker } from '../assistants/picker.js';
import { Conversation } from '../chat/conversation.js';
import { useThreadKey } from '../chat/thread-key.js';
import { useAction, useLoad } from '../hooks.js';
import type { Call } from '../jobs/entries.js';
import { go, setQuery, type Place } from '../location.js';
import { Card, Code, Empty, Fold, Header, Problem } from '../parts/basics.js';
import { Picker } from '../parts/form.js';
import { SessionPicker, useSession } from '../parts/sessions.js';
import { Screen, type Shown } from './screen.js';

/** The control's label is on the screen before the step, since the step may take it away. */
function describe({ input }: HistoryEntry, before: HistoryEntry | undefined): string {
  const { actions: [action] = [], reset } = input as Partial<ExecuteInput>;
  if (!action) return reset ? 'reset' : 'open';
  const control = (before?.output as Shown | undefined)?.elements.find(({ id }) => id === action.target_id);
  const target = `${control?.label ?? 'control'} (${action.target_id})`;
  return action.action_type === 'press'
    ? `press ${target}`
    : `set ${target} to ${JSON.stringify(action.value)}`;
}

function LiveScreen({ app, session }: { app: string; session: string }): VNode {
  const { data, error, history, reload } = useSession<Shown>(url`apps/${app}`, session);
  // The step itself is kept, as the oldest ones drop out of the history.
  const [earlier, setEarlier] = useState<HistoryEntry>();
  const action = useAction();
  const shown = (earlier?.output as Shown | undefined) ?? data;
  async function act(move: Action): Promise<void> {
    await run('aui.execute', { app, session, actions: [move] }).finally(reload);
  }
  return (
    <>
      <Card title={earlier ? 'An earlier screen' : 'Screen'}>
        {shown && <Screen shown={shown} action={action} onAct={earlier ? undefined : act} />}
        <Problem error={action.error ?? error} />
        {earlier && <button onClick={() => setEarlier(undefined)}>Back to the live screen</button>}
        <Fold summary="What the model sees">
          <Code value={shown?.screen} />
        </Fold>
      </Card>
      <Card title="Steps">
        <ol class="steps">
          {history.map((entry, index) => (
            <li>
              <button
                aria-pressed={JSON.stringify(entry) === JSON.stringify(earlier)}
                onClick={() => setEarlier(entry)}
              >
                {describe(entry, history[index - 1])}
              </button>
            </li>
          ))}
        </ol>
      </Card>
    </>
  );
}

function Playground({ app, query }: { app: AppObject; query: Place['query'] }): VNode {
  const { session, thread, assistant } = query;
  const { key, adopt } = useThreadKey(thread);
  const action = useAction();
  async function open(): Promise<void> {
    setQuery({ session: (await run<ExecuteOutput>('aui.execute', { app: app.name })).session });
  }
  function follow(call: Call): void {
    const used = call.status === 'in_progress' ? undefined : call.details?.session;
    if (typeof used === 'string') setQuery({ session: used });
  }
  return (
    <div class="playground">
      <Conversation
        key={key}
        thread={thread}
        input={{ assistant_id: assistant, tools: [{ type: 'app', app: app.name }] }}
        onCall={follow}
        onThread={(id) => {
          adopt(id);
          setQuery({ thread: id });
        }}
      >
        Ask the model to do something in {app.name}. It opens a session of its own, and the screen follows it.
      </Conversation>
      <div class="stack loose">
        <div class="row">
          <SessionPicker owner={url`apps/${app.name}`} value={session} />
          <button onClick={() => action.start(open)}>New session</button>
        </div>
        <Problem error={action.error} />
        {session ? (
          <LiveScreen key={session} app={app.name} session={session} />
        ) : (
          <Empty>{app.description} Start a session to use it yourself.</Empty>
        )}
      </div>
    </div>
  );
}

export function AppsPage({ id, query }: Place): VNode {
  const { data = [], error } = useLoad(() => list<AppObject>('apps'), []);
  const app = id ? data.find(({ name }) => name === id) : data[0];
  return (
    <div class="page filled">
      <Header title="Apps">
        <Picker
          label="App"
          value={id ?? app?.name}
          options={data.map(({ name }) => [name, name])}
          onPick={(name) => go('apps', name)}
        />
        <AssistantPicker value={query.assistant} />
      </Header>
      <Problem error={error} />
      {app ? (
        <Playground key={app.name} app={app} query={query} />
      ) : (
        data[0] && <Empty>There is no such app.</Empty>
      )}
    </div>
  );
}
