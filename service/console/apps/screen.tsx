import type { ComponentChild, VNode } from 'preact';
import { useId } from 'preact/hooks';
import type { Action as AppAction, Element as Control, ExecuteOutput } from '../../aui/contract.js';
import type { Action } from '../hooks.js';
import { Form, textIn } from '../parts/form.js';
import { SchemaInput, valueOf } from '../parts/schema-input.js';

export type Shown = Pick<ExecuteOutput, 'screen' | 'elements'>;

interface Acting {
  action: Action;
  /** Left out, the screen can only be looked at. */
  onAct?: (action: AppAction) => Promise<void>;
}

function ScreenControl({ control, action, onAct }: Acting & { control: Control }): VNode {
  const { id: target_id, label, value } = control;
  const inputId = useId();
  const schema = control.schema ?? {};
  const disabled = control.disabled || !onAct;
  const isButton = control.type === 'button';
  const act = async (form: FormData): Promise<void> =>
    onAct?.(
      isButton
        ? { target_id, action_type: 'press' }
        : { target_id, action_type: 'set', value: valueOf(schema, textIn(form, 'value'), label) },
    );
  return (
    <Form class="control" action={action} onSend={act}>
      <span class="control-id" title="The id of this control">
        {target_id}
      </span>
      {!isButton && (
        <>
          <label for={inputId}>{label}</label>
          <SchemaInput
            key={JSON.stringify(value)}
            id={inputId}
            name="value"
            schema={schema}
            initial={value}
            required={schema.type !== 'string'}
            disabled={disabled}
          />
        </>
      )}
      <button class={isButton ? 'primary' : undefined} disabled={disabled}>
        {isButton ? label : 'Set'}
      </button>
    </Form>
  );
}

/** The screen's HTML gives only the layout and the text. It is parsed in an inert document and never inserted. */
export function Screen({ shown, ...acting }: Acting & { shown: Shown }): VNode {
  const controls = new Map(shown.elements.map((control) => [control.id, control]));
  const draw = (parent: Element): ComponentChild[] =>
    Array.from(parent.children, (node) => {
      const control = controls.get(node.id);
      if (control) return <ScreenControl key={control.id} control={control} {...acting} />;
      return node.localName === 'div' ? (
        <div class="group">{draw(node)}</div>
      ) : (
        <span>{node.textContent}</span>
      );
    });
  return <div class="screen">{draw(new DOMParser().parseFromString(shown.screen, 'text/html').body)}</div>;
}
