import type { IDataObject, IExecuteFunctions, ResourceMapperValue } from 'n8n-workflow';
import type { OutputFile } from '../shared/contract';
import { definitionNames } from '../shared/definitions';
import { attachmentsOf, download, upload } from '../shared/files';
import { itemFor, jobProblem } from '../shared/outcomes';
import { asJson, readText, requireText } from '../shared/parameters';
import type { Api } from '../shared/transport';
import type { Work } from '../shared/work';
import { tools } from './stages';

const NEXT = 0;
const DONE = 1;

interface Output extends IDataObject {
  done: boolean;
  files: OutputFile[];
}

function mappedFields(context: IExecuteFunctions, item: number): IDataObject {
  const {
    mappingMode,
    value,
    schema = [],
  } = context.getNodeParameter('fields', item, {}) as Partial<ResourceMapperValue>;
  const json = context.getInputData()[item]?.json ?? {};
  const given =
    mappingMode === 'autoMapInputData'
      ? schema.map(({ id }) => [id, json[id]] as const)
      : Object.entries(value ?? {});
  const types = new Map(schema.map(({ id, type }) => [id, type]));
  // The editor keeps a field that was left blank, and holds a typed list or object as text.
  return Object.fromEntries(
    given
      .filter(([, entry]) => entry !== null && entry !== undefined && entry !== '')
      .map(([id, entry]) => [
        id,
        ['array', 'object'].includes(types.get(id) ?? '') ? asJson(entry, id) : entry,
      ]),
  ) as IDataObject;
}

function argumentsOf(context: IExecuteFunctions, item: number, goto: string | undefined): object {
  const argumentsAs = context.getNodeParameter('argumentsAs', item);
  // Sent with no stage too, so that the service refuses them. Left out, they would be lost unnoticed.
  if (argumentsAs === 'json')
    return { arguments: asJson(context.getNodeParameter('json', item, ''), 'Arguments') };
  if (!goto) return {};
  return argumentsAs === 'text'
    ? { text: readText(context, 'text', item) }
    : { arguments: mappedFields(context, item) };
}

export function stepWork(context: IExecuteFunctions, api: Api): Work<Output> {
  const toolOf = definitionNames(context, api, tools);
  return {
    kind: 'tool.step',
    outputs: 2,
    async plan(items) {
      const [item] = items;
      const tool = await toolOf(item);
      if (context.getNodeParameter('operation', item) === 'reset')
        return { tool, session: requireText(context, 'session', item, 'Session Key'), reset: true };
      const goto = readText(context, 'goto', item);
      return {
        tool,
        session: readText(context, 'session', item),
        goto,
        ...argumentsOf(context, item, goto),
        expected_version: context.getNodeParameter('options', item, {}).expectedVersion,
        files: await upload(context, api, attachmentsOf(context, items)),
      };
    },
    async present(job, items) {
      const { output } = job;
      if (job.status !== 'completed' || !output) return [{ problem: jobProblem(job, output ?? {}), items }];
      return [itemFor(items, output, output.done ? DONE : NEXT, await download(context, api, output.files))];
    },
  };
}
