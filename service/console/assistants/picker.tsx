import type { VNode } from 'preact';
import type { Assistant } from '../../assistants/assistant.js';
import { list } from '../api.js';
import { useLoad, type Loaded } from '../hooks.js';
import { setQuery } from '../location.js';
import { Picker } from '../parts/form.js';

export function useAssistants(): Loaded<Assistant[]> {
  const paths = ['assistants', 'assistants?builtin=true'];
  return useLoad(async () => (await Promise.all(paths.map((path) => list<Assistant>(path)))).flat(), []);
}

/** Puts the choice into the address, as `assistant`. */
export function AssistantPicker({ value, required }: { value?: string; required?: boolean }): VNode {
  const { data = [] } = useAssistants();
  const options = data.map(({ id, name }): [string, string] => [id, name ?? id]);
  return (
    <Picker
      label="Assistant"
      value={value}
      options={required ? options : [['', 'Default model'], ...options]}
      onPick={(assistant) => setQuery({ assistant })}
    />
  );
}
