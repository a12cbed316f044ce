import type { VNode } from 'preact';
import type { JsonSchema } from '../../base/json-schema.js';
import { textOf } from '../format.js';
import { parseJson } from './form.js';

function choicesOf(schema: JsonSchema): unknown[] | undefined {
  if (Array.isArray(schema.enum)) return schema.enum as unknown[];
  return schema.type === 'boolean' ? [true, false] : undefined;
}

function isText(schema: JsonSchema): boolean {
  return schema.type === 'string' && !choicesOf(schema);
}

/** The value that a `SchemaInput` holds. The service checks it against the schema. */
export function valueOf(schema: JsonSchema, text: string, label: string): unknown {
  if (isText(schema)) return text;
  if (choicesOf(schema)) return parseJson(text, label);
  return schema.type === 'number' || schema.type === 'integer' ? Number(text) : parseJson(text, label);
}

/** A control that fits a JSON Schema. What has no control of its own is typed as JSON. */
export function SchemaInput(props: {
  schema: JsonSchema;
  name: string;
  initial?: unknown;
  id?: string;
  required?: boolean;
  disabled?: boolean;
}): VNode {
  const { schema, initial, ...common } = props;
  const json = initial === undefined || initial === null ? '' : JSON.stringify(initial);
  const choices = choicesOf(schema);
  if (choices) {
    return (
      <select {...common}>
        <option value="" />
        {choices.map((choice) => (
          <option value={JSON.stringify(choice)} selected={choice === initial}>
            {textOf(choice)}
          </option>
        ))}
      </select>
    );
  }
  if (schema.type === 'number' || schema.type === 'integer')
    return (
      <input {...common} type="number" step={schema.type === 'integer' ? 1 : 'any'} defaultValue={json} />
    );
  if (isText(schema)) return <textarea {...common} rows={1} defaultValue={json && textOf(initial)} />;
  const example = schema.type === 'array' ? '["a", "b"]' : '{"a": 1}';
  return (
    <textarea
      {...common}
      class="mono"
      rows={1}
      placeholder={`JSON, such as ${example}`}
      defaultValue={json}
    />
  );
}
