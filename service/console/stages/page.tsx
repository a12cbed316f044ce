import type { VNode } from 'preact';
import type { HistoryEntry } from '../../sessions/session.js';
import type { ToolStepOutput } from '../../stages/contract.js';
import type { Position } from '../../stages/position.js';
import { get, list, run, uploadAll, url } from '../api.js';
import { time } from '../format.js';
import { useAction, useLoad } from '../hooks.js';
import { go, hrefOf, setQuery, type Place } from '../location.js';
import { Card, Code, Empty, Fold, Header, Problem } from '../parts/basics.js';
import { Files } from '../parts/files.js';
import { Picker } from '../parts/form.js';
import { Markdown } from '../parts/markdown.js';
import { SessionPicker, useSession } from '../parts/sessions.js';
import { Graph } from './graph.js';
import type { StageGraph } from './layout.js';
import { NextStep } from './next-step.js';

type Tool = StageGraph & { name: string; description: string };

function Step({ entry, open }: { entry: HistoryEntry; open: boolean }): VNode {
  const { stage, content, text, files } = entry.output as ToolStepOutput;
  const { arguments: given = {} } = entry.input as { arguments?: object };
  const summary = (
    <>
      <code>{stage}</code> <small>{time(entry.created_at)}</small>
    </>
  );
  return (
    <Fold summary={summary} open={open}>
      {Object.keys(given).length > 0 && <small>Given {JSON.stringify(given)}</small>}
      {text && <Markdown text={text} />}
      {content !== null && <Code value={content} />}
      <Files files={files} />
      <a href={hrefOf('jobs', entry.job_id)}>Job</a>
    </Fold>
  );
}

function Session({ tool, session }: { tool: Tool; session: string }): VNode {
  const { data, error, history, reload } = useSession<Position>(url`tools/${tool.name}`, session);
  async function step(goto: string, values: object, picked: File[]): Promise<void> {
    const files = await uploadAll(picked);
    // The form was made for this version, and someone else may have moved the session since.
    const input = {
      tool: tool.name,
      session,
      goto,
      arguments: values,
      files,
      expected_version: data?.version,
    };
    await run('tool.step', input).finally(reload);
  }
  return (
    <div class="columns">
      <Card title="Stages">
        <Graph tool={tool} current={data?.stage} />
      </Card>
      <div class="stack loose">
        <Problem error={error} />
        {data && (
          <>
            <Card title="Next step">
              {data.done ? (
                <p>This session has finished.</p>
              ) : (
                <NextStep key={data.version} next={data.next} stages={tool.stages} onStep={step} />
              )}
            </Card>
            <Card title="History">
              {history.toReversed().map((entry, index) => (
                <Step key={`${entry.version} ${index}`} entry={entry} open={index === 0} />
              ))}
            </Card>
            <Card title="State">
              <Code value={data.state} />
            </Card>
          </>
        )}
      </div>
    </div>
  );
}

export function StagesPage({ id, query: { session } }: Place): VNode {
  const tools = useLoad(() => list<{ name: string }>('tools?type=stateful'), []);
  const name = id ?? tools.data?.[0]?.name;
  const { data: tool, error } = useLoad(() => (name ? get<Tool>(url`tools/${name}`) : undefined), [name]);
  const action = useAction();
  async function open(): Promise<void> {
    setQuery({ session: (await run<ToolStepOutput>('tool.step', { tool: name })).session });
  }
  return (
    <div class="page">
      <Header title="Stateful tools">
        <Picker
          label="Tool"
          value={name}
          options={tools.data?.map((each) => [each.name, each.name]) ?? []}
          onPick={(picked) => go('tools', picked)}
        />
        {name && <SessionPicker owner={url`tools/${name}`} value={session} />}
        <button onClick={() => action.start(open)}>New session</button>
      </Header>
      <Problem error={tools.error ?? error ?? action.error} />
      {tool?.stages && tool.name === name && (
        <>
          <p>{tool.description}</p>
          {session ? (
            <Session key={session} tool={tool} session={session} />
          ) : (
            <div class="columns">
              <Card title="Stages">
                <Graph tool={tool} />
              </Card>
              <Empty>Start a session, or choose one, to step through this tool.</Empty>
            </div>
          )}
        </>
      )}
    </div>
  );
}
