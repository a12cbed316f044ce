import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { JsonSchema } from '../../base/json-schema.js';
import { useAction } from '../hooks.js';
import { Problem } from '../parts/basics.js';
import { Attachments } from '../parts/files.js';
import { Field, Form, textIn } from '../parts/form.js';
import { SchemaInput, valueOf } from '../parts/schema-input.js';
import type { StageGraph } from './layout.js';

/** A form for the legal moves, made from the schemas of their arguments. */
export function NextStep(props: {
  next: Record<string, JsonSchema>;
  stages: StageGraph['stages'];
  onStep: (goto: string, values: Record<string, unknown>, files: File[]) => Promise<void>;
}): VNode {
  const moves = Object.keys(props.next);
  const [goto, setGoto] = useState(moves[0] ?? '');
  const [files, setFiles] = useState<File[]>([]);
  const action = useAction();
  const first = useRef<HTMLSelectElement>(null);
  // The last step's form took the focus away with it.
  useEffect(() => {
    if (document.activeElement === document.body) first.current?.focus();
  }, []);
  const { properties = {}, required = [] } = (props.next[goto] ?? {}) as {
    properties?: Record<string, JsonSchema>;
    required?: string[];
  };
  const fields = Object.entries(properties);

  function step(form: FormData): Promise<void> {
    const filled = fields.filter(([name]) => textIn(form, name) !== '');
    const values = filled.map(([name, schema]) => [name, valueOf(schema, textIn(form, name), name)] as const);
    return props.onStep(goto, Object.fromEntries(values), files);
  }

  return (
    <div class="stack">
      <Field label="Move to" hint={props.stages[goto]?.description}>
        <select ref={first} value={goto} onChange={(event) => setGoto(event.currentTarget.value)}>
          {moves.map((move) => (
            <option>{move}</option>
          ))}
        </select>
      </Field>
      <Form key={goto} action={action} onSend={step}>
        {fields.map(([name, schema]) => (
          <Field
            label={required.includes(name) ? name : `${name} (optional)`}
            hint={schema.description as string | undefined}
          >
            <SchemaInput
              name={name}
              schema={schema}
              initial={schema.default}
              required={required.includes(name)}
            />
          </Field>
        ))}
        <Problem error={action.error} />
        <div class="row">
          <button class="primary">Take step</button>
          <Attachments files={files} onChange={setFiles} />
        </div>
      </Form>
    </div>
  );
}
