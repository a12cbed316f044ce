import type { IDataObject, IExecuteFunctions, ResourceMapperField, ResourceMapperValue } from 'n8n-workflow';
import type { OutputFile } from '../shared/contract';
import { definitionNames } from '../shared/definitions';
import { attachmentsOf, download, upload } from '../shared/files';
import { itemFor, jobProblem } from '../shared/outcomes';
import { asJson, readText, requireText } from '../shared/parameters';
import type { Api } from '../shared/transport';
import type { Work } from '../shared/work';
import { moveFields, tools } from './stages';

const NEXT = 0;
const DONE = 1;

interface Output extends IDataObject {
  done: boolean;
  files: OutputFile[];
}

async function mappedFields(
  context: IExecuteFunctions,
  item: number,
  currentFields: () => Promise<ResourceMapperField[]>,
): Promise<IDataObject> {
  const mapping = context.getNodeParameter('fields', item, {}) as Partial<ResourceMapperValue>;
  const isAutomatic = mapping.mappingMode === 'autoMapInputData';
  // The editor's schema is absent from an imported workflow, and is another stage's when an expression names the stage.
  const schema = isAutomatic ? await currentFields() : (mapping.schema ?? []);
  const json = context.getInputData()[item]?.json ?? {};
  const given = isAutomatic
    ? schema.map(({ id }) => [id, json[id]] as const)
    : Object.entries(mapping.value ?? {});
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

export function stepWork(context: IExecuteFunctions, api: Api): Work<Output> {
  const toolOf = definitionNames(context, api, tools);
  const fieldsOf = moveFields(api);

  async function argumentsOf(item: number, tool: string, goto: string | undefined): Promise<object> {
    const argumentsAs = context.getNodeParameter('argumentsAs', item);
    // Sent with no stage too, so that the service refuses them. Left out, they would be lost unnoticed.
    if (argumentsAs === 'json')
      return { arguments: asJson(context.getNodeParameter('json', item, ''), 'Arguments') };
    if (!goto) return {};
    return argumentsAs === 'text'
      ? { text: readText(context, 'text', item) }
      : { arguments: await mappedFields(context, item, () => fieldsOf(tool, goto)) };
  }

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
        ...(await argumentsOf(item, tool, goto)),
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
