import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';
import type { ErrorBody, Job, OutputFile } from '../shared/contract';
import { isAgentTool, pairedWith } from '../shared/failure';
import { attachmentsOf, binariesOf, download, upload, withFiles } from '../shared/files';
import { readJobId } from '../shared/job-control';
import { itemFor, itemIndexes, jobProblem, type Outcome } from '../shared/outcomes';
import { chunks } from '../shared/parallel';
import { asList, asText, readAssignments, requireText, type Items } from '../shared/parameters';
import type { Api } from '../shared/transport';
import type { Work } from '../shared/work';
import { toItems } from './results';

const KIND = 'python.exec';
/** A comma parts two packages, except between two bounds (`pandas>=2,<3`) or two extras (`a[b,c]`). */
const PACKAGE_SEPARATOR = /\n|,(?!\s*[<>=!~])(?![\w\s,.-]*\])/;

interface Output {
  result: unknown;
  stdout: string;
  stderr: string;
  traceback: string | null;
  truncated: boolean;
  files: OutputFile[];
  session: { lost: string[] } | null;
}

interface ItemResult {
  result?: unknown;
  error?: ErrorBody & { traceback?: string };
}

interface Options {
  itemsPerJob?: number;
  memoryMb?: number;
  network?: string;
  output?: 'items' | 'full';
  packages?: unknown;
  secrets?: unknown;
  session?: unknown;
}

function optionsOf(context: IExecuteFunctions, item: number): Options {
  return context.getNodeParameter('options', item, {}) as Options;
}

export function runCode(context: IExecuteFunctions, api: Api): Work<Output> {
  const each = context.getNodeParameter('mode', 0) === 'runOnceForEachItem';
  const codeName = context.getNodeParameter('codeSource', 0) === 'editor' ? 'code' : 'codeExpression';
  const all = itemIndexes(context);
  const perJob = context.getNodeParameter('options.itemsPerJob', 0, 1) as number;

  async function plan(items: Items): Promise<Record<string, unknown>> {
    const { session, packages, secrets, network, memoryMb } = optionsOf(context, items[0]);
    return {
      code: requireText(context, codeName, items[0], 'The Python code'),
      items: codeItems(context, items),
      each,
      variables: readAssignments(context, 'variables', items[0]),
      session: asText(session),
      // In a session, a setting that is left out keeps its value.
      packages: packages === undefined ? undefined : asList(packages, PACKAGE_SEPARATOR),
      secrets: secrets === undefined ? undefined : asList(secrets),
      network,
      memory_mb: memoryMb,
      files: await upload(context, api, attachmentsOf(context, items)),
    };
  }

  return {
    kind: KIND,
    groups: each ? chunks(all, Math.max(1, Math.floor(perJob))) : [all],
    metadata: { each },
    plan,
    present: (job, items) => present(context, api, job, items),
  };
}

export function getResult(context: IExecuteFunctions, api: Api): Work<Output> {
  return {
    kind: KIND,
    onlyWatches: true,
    plan: async ([item]) => readJobId(context, item),
    present: (job, items) => present(context, api, job, items),
  };
}

/** Items in the shape of n8n's Code node. An item that is returned keeps its pairing and its files. */
function codeItems(context: IExecuteFunctions, items: Items): object[] {
  const input = context.getInputData();
  const described = new Map<number, IDataObject>();
  for (const { item, field, name, data } of binariesOf(context, items))
    described.set(item, { ...described.get(item), [field]: { fileName: name, mimeType: data.mimeType } });
  return items.map((item) => ({
    json: input[item]?.json ?? {},
    binary: described.get(item),
    pairedItem: { item },
  }));
}

/** The Items output has no place for these. */
function warnOfLosses(context: IExecuteFunctions, { truncated, session }: Output): void {
  const warn = (message: string): void =>
    context.addExecutionHints({ message, type: 'warning', location: 'outputPane' });
  if (truncated)
    warn('Some printed text or files were left out, because they passed a limit of the service.');
  if (session?.lost.length)
    warn(
      `The session was restored without ${session.lost.length} of its variables. The Full Result output names them.`,
    );
}

async function present(
  context: IExecuteFunctions,
  api: Api,
  job: Job<Output>,
  items: Items,
): Promise<Outcome[]> {
  const { output } = job;
  const { stdout = '', stderr = '', traceback } = output ?? {};
  if ((stdout || stderr) && context.getMode() === 'manual') context.sendMessageToUI(stdout + stderr);
  if (job.status !== 'completed' || !output)
    return [{ problem: jobProblem(job, { traceback, stdout, stderr }), items }];

  warnOfLosses(context, output);
  const files = await download(context, api, output.files);
  const unclaimed = new Set(files);
  const byName = new Map([
    ...binariesOf(context, items).map(({ name, data }) => [name, data] as const),
    ...output.files.map(({ name }, index) => [name, files[index]] as const),
  ]);
  const isFull =
    (optionsOf(context, items[0]).output ?? (isAgentTool(context.getNode()) ? 'full' : 'items')) === 'full';

  function outcomesOf({ result, error }: ItemResult, inputs: number[]): Outcome[] {
    if (error) {
      const details = { traceback: error.traceback, stdout, stderr };
      return [{ problem: jobProblem({ ...job, error }, details), items: inputs }];
    }
    if (isFull) return [itemFor(inputs, { job_id: job.id, ...output, result })];
    return toItems(result, stdout, inputs, (name) => {
      const file = byName.get(name);
      if (file) unclaimed.delete(file);
      return file;
    }).map((data) => ({ data }));
  }

  const outcomes = (job.metadata.n8n as IDataObject | undefined)?.each
    ? (output.result as ItemResult[]).flatMap((one, index) => outcomesOf(one, [items[index] ?? items[0]]))
    : outcomesOf(output, items);
  if (unclaimed.size === 0) return outcomes;
  // Files that no item asked for go with the first.
  if (outcomes.length === 0) outcomes.push({ data: { json: {}, pairedItem: pairedWith(items) } });
  const first = outcomes.find((outcome) => 'data' in outcome);
  if (first) Object.assign(first.data, withFiles([...unclaimed], first.data.binary));
  return outcomes;
}
