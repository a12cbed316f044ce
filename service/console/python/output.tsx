import type { VNode } from 'preact';
import type { z } from 'zod';
import type { execOutput } from '../../python/exec-schema.js';
import { count, isRecord, textOf } from '../format.js';
import { Code, Table } from '../parts/basics.js';
import { Files } from '../parts/files.js';

export type ExecOutput = z.infer<typeof execOutput>;

const SHOWN_ROWS = 100;

/** A list of records, which is what a DataFrame becomes, is drawn as a table. */
function Result({ value }: { value: unknown }): VNode {
  if (!Array.isArray(value) || !value.every(isRecord)) return <Code value={JSON.stringify(value, null, 2)} />;
  const rows = value.slice(0, SHOWN_ROWS);
  const names = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  if (names.length === 0) return <Code value={value} />;
  return (
    <>
      <Table<Record<string, unknown>>
        rows={rows}
        columns={names.map((name) => [name, (row) => textOf(row[name])])}
      />
      {value.length > rows.length && (
        <small>
          The first {rows.length} of {count(value.length)} rows.
        </small>
      )}
    </>
  );
}

export function PythonOutput({ output }: { output: ExecOutput }): VNode {
  const lost = output.session?.lost ?? [];
  return (
    <>
      {output.stdout && <Code value={output.stdout} />}
      {output.stderr && <Code value={output.stderr} />}
      {output.traceback && <Code value={output.traceback} />}
      {output.result !== null && output.result !== undefined && <Result value={output.result} />}
      <Files files={output.files} />
      {output.truncated && <small>Some output was left out, as it passed a limit.</small>}
      {lost.length > 0 && <small>These variables could not be restored: {lost.join(', ')}.</small>}
    </>
  );
}
