import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Assistant } from '../../assistants/assistant.js';
import type { VectorStore } from '../../knowledge/objects.js';
import type { ProviderObject } from '../../models/provider-object.js';
import { list, post, url } from '../api.js';
import { textOf } from '../format.js';
import { useAction, useLoad } from '../hooks.js';
import { Fold, Problem } from '../parts/basics.js';
import { Field, Form, parseJson, textIn } from '../parts/form.js';

interface ToolEntry {
  type: string;
  app?: string;
  server?: string;
  approval?: boolean;
}

const BUILT_IN: ToolEntry[] = ['code_interpreter', 'file_search', 'survey', 'subtask'].map((type) => ({
  type,
}));

const labelOf = ({ type, app, server }: ToolEntry): string =>
  [type, app ?? server].filter(Boolean).join(': ');

async function offeredTools(): Promise<ToolEntry[]> {
  const names = async (path: string): Promise<string[]> =>
    (await list<{ name: string }>(path)).map(({ name }) => name);
  const [tools, apps, servers] = await Promise.all([names('tools'), names('apps'), names('mcp_servers')]);
  return [
    ...BUILT_IN,
    ...tools.map((type) => ({ type })),
    ...apps.map((app) => ({ type: 'app', app })),
    ...servers.map((server) => ({ type: 'mcp', server })),
  ];
}

/** Entries keep the options that this form does not show. The JSON under it reaches all of them. */
function ToolChoices({
  tools,
  onChange,
}: {
  tools: ToolEntry[];
  onChange: (tools: ToolEntry[]) => void;
}): VNode {
  const offered = useLoad(offeredTools, []);
  const action = useAction();
  const choices = new Map([...(offered.data ?? BUILT_IN), ...tools].map((entry) => [labelOf(entry), entry]));
  function edit(text: string): Promise<void> {
    const given = parseJson(text, 'Tools');
    if (
      !Array.isArray(given) ||
      !given.every((entry) => typeof (entry as ToolEntry | null)?.type === 'string')
    )
      throw new Error('Tools must be a list of objects that each have a "type".');
    return Promise.resolve(onChange(given as ToolEntry[]));
  }
  return (
    <fieldset class="stack">
      <legend>Tools</legend>
      <div class="choices">
        {[...choices].map(([label, entry]) => {
          const chosen = tools.includes(entry);
          const toggled = chosen ? tools.filter((tool) => labelOf(tool) !== label) : [...tools, entry];
          const asked = { ...entry, approval: !entry.approval };
          return (
            <div key={label} class="row">
              <label class="choice">
                <input type="checkbox" checked={chosen} onChange={() => onChange(toggled)} /> {label}
              </label>
              {chosen && (
                <label class="choice">
                  <input
                    type="checkbox"
                    aria-label={`Ask before ${label}`}
                    checked={entry.approval ?? false}
                    onChange={() => onChange(tools.map((tool) => (tool === entry ? asked : tool)))}
                  />
                  <small>ask first</small>
                </label>
              )}
            </div>
          );
        })}
      </div>
      <Fold summary="As JSON">
        <textarea
          key={textOf(tools)}
          name="tools"
          class="mono"
          aria-label="Tools as JSON"
          defaultValue={textOf(tools)}
          onChange={({ currentTarget }) => action.start(() => edit(currentTarget.value))}
        />
      </Fold>
      <Problem error={action.error ?? offered.error} />
    </fieldset>
  );
}

function StoreChoices({ chosen }: { chosen: string[] }): VNode | null {
  const stores = useLoad(() => list<VectorStore>('vector_stores'), []).data ?? [];
  const names = new Map(stores.map(({ id, name }) => [id, name]));
  const ids = [...new Set([...chosen, ...names.keys()])];
  if (ids.length === 0) return null;
  return (
    <fieldset>
      <legend>Knowledge for file_search</legend>
      <div class="choices">
        {ids.map((id) => (
          <label key={id} class="choice">
            <input type="checkbox" name="stores" value={id} defaultChecked={chosen.includes(id)} />
            {names.get(id) || id}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** Saving a built-in assistant makes a copy. */
export function Editor(props: { assistant?: Assistant; onSaved: (saved: Assistant) => void }): VNode {
  const { assistant } = props;
  const [tools, setTools] = useState<ToolEntry[]>(assistant?.tools ?? []);
  const [saved, setSaved] = useState(false);
  const providers = useLoad(() => list<ProviderObject>('providers'), []).data ?? [];
  const action = useAction();

  async function save(form: FormData): Promise<void> {
    setSaved(false);
    const text = (name: string): string | null => textIn(form, name) || null;
    const number = (name: string): number | null => (text(name) === null ? null : Number(text(name)));
    const json = text('tools');
    const fields = {
      name: text('name'),
      model: text('model'),
      instructions: text('instructions'),
      temperature: number('temperature'),
      max_rounds: number('max_rounds'),
      tools: json === null ? tools : parseJson(json, 'Tools'),
      tool_resources: {
        ...assistant?.tool_resources,
        file_search: { vector_store_ids: form.getAll('stores') },
      },
    };
    props.onSaved(
      await (assistant && !assistant.builtin
        ? post<Assistant>(url`assistants/${assistant.id}`, fields)
        : post<Assistant>('assistants', { ...fields, copy_of: assistant?.id })),
    );
    setSaved(true);
  }

  return (
    <Form class="card stack loose" action={action} onSend={save}>
      <div class="columns">
        <Field label="Name">
          <input name="name" defaultValue={assistant?.name ?? ''} required />
        </Field>
        <Field label="Model">
          <input
            name="model"
            list="models"
            placeholder="The default model"
            defaultValue={assistant?.model ?? ''}
          />
        </Field>
      </div>
      <datalist id="models">
        {providers.flatMap(({ id, models }) => models.map((model) => <option value={`${id}/${model}`} />))}
      </datalist>
      <Field label="Instructions">
        <textarea name="instructions" class="editor" defaultValue={assistant?.instructions ?? ''} />
      </Field>
      <ToolChoices tools={tools} onChange={setTools} />
      <StoreChoices chosen={assistant?.tool_resources.file_search?.vector_store_ids ?? []} />
      <div class="columns">
        <Field label="Temperature">
          <input
            name="temperature"
            type="number"
            min={0}
            max={2}
            step="any"
            defaultValue={assistant?.temperature?.toString()}
          />
        </Field>
        <Field label="Most rounds in a run">
          <input name="max_rounds" type="number" min={1} defaultValue={assistant?.max_rounds?.toString()} />
        </Field>
      </div>
      <Problem error={action.error} />
      <div class="row">
        <button class="primary">{assistant?.builtin ? 'Save a copy' : 'Save'}</button>
        <small role="status">{saved && 'Saved.'}</small>
      </div>
    </Form>
  );
}
