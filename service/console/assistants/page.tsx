import type { VNode } from 'preact';
import { remove, url } from '../api.js';
import { useAction } from '../hooks.js';
import { go, hrefOf, type Place } from '../location.js';
import { Header, Problem, SideLink } from '../parts/basics.js';
import { ConfirmButton } from '../parts/form.js';
import { Editor } from './editor.js';
import { useAssistants } from './picker.js';

export function AssistantsPage({ id }: Place): VNode {
  const { data, error, reload } = useAssistants();
  const action = useAction();
  const assistant = data?.find((found) => found.id === id);
  function show(next?: string): void {
    reload();
    go('assistants', next);
  }
  return (
    <div class="with-side">
      <aside aria-label="Assistants">
        <button onClick={() => go('assistants')}>New assistant</button>
        {data?.map((each) => (
          <SideLink
            key={each.id}
            href={hrefOf('assistants', each.id)}
            current={each === assistant}
            note={each.builtin ? 'Built in' : (each.model ?? 'Default model')}
          >
            {each.name ?? each.id}
          </SideLink>
        ))}
      </aside>
      <div class="page">
        <Header title={assistant?.name ?? id ?? 'New assistant'}>
          {assistant && (
            <button onClick={() => go('chat', undefined, { assistant: id })}>Start a chat</button>
          )}
          {assistant && !assistant.builtin && (
            <ConfirmButton
              question="Delete this assistant? Workflows that name it will fail."
              action={action}
              work={() => remove(url`assistants/${assistant.id}`).then(() => show())}
            >
              Delete
            </ConfirmButton>
          )}
        </Header>
        {assistant && <code>{assistant.id}</code>}
        <Problem error={error ?? action.error} />
        {(assistant || !id) && (
          <Editor key={id ?? ''} assistant={assistant} onSaved={(saved) => show(saved.id)} />
        )}
      </div>
    </div>
  );
}
