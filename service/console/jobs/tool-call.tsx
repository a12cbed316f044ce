import type { VNode } from 'preact';
import type { CallOutcome } from '../../assistants/message.js';
import { hrefOf } from '../location.js';
import { Code, Fold, Problem, Status } from '../parts/basics.js';
import { Files } from '../parts/files.js';
import { printed } from './entries.js';
import { useJob } from './watch.js';

export type ShownCall = Partial<Omit<CallOutcome, 'status'>> & {
  name: string;
  arguments: Record<string, unknown>;
  status: string;
};

function LiveOutput({ jobId }: { jobId: string }): VNode | null {
  const text = printed(useJob(jobId).entries);
  return text ? <Code value={text} /> : null;
}

/** `live` says that its run goes on. `open` shows all of it at once, with the files that it made. */
export function ToolCall({ call, live, open }: { call: ShownCall; live?: boolean; open?: boolean }): VNode {
  const { code } = call.arguments;
  const running = call.status === 'in_progress';
  const summary = (
    <>
      <code>{call.name}</code> <Status status={running && !live ? 'unfinished' : call.status} />
    </>
  );
  return (
    <Fold class="call" summary={summary} open={open}>
      <Code value={call.name === 'code_interpreter' && typeof code === 'string' ? code : call.arguments} />
      {running && live && call.job_id && call.name === 'code_interpreter' && (
        <LiveOutput jobId={call.job_id} />
      )}
      <Problem error={call.error} />
      {call.output && (
        <>
          <small>Result</small>
          <Code value={call.output} />
        </>
      )}
      <Files files={call.files} />
      {call.job_id && <a href={hrefOf('jobs', call.job_id)}>Open this call's job</a>}
    </Fold>
  );
}
