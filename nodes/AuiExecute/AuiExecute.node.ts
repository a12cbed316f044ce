import {
  NodeConnectionTypes,
  type IExecuteFunctions,
  type INodeExecutionData,
  type INodeType,
  type INodeTypeDescription,
} from 'n8n-workflow';
import { searchList } from '../shared/pickers';
import { documentationUrl } from '../shared/properties';
import { runJobs } from '../shared/run';
import { connect } from '../shared/transport';
import { properties } from './properties';
import { appWork } from './work';

export class AuiExecute implements INodeType {
  description: INodeTypeDescription = {
    displayName: 'AUI Execute',
    name: 'auiExecute',
    icon: { light: 'file:../icons/aui-execute.svg', dark: 'file:../icons/aui-execute.dark.svg' },
    group: ['transform'],
    version: 1,
    subtitle:
      '={{ { newSession: "New Session", execute: "Execute", display: "Display" }[$parameter.operation] }}',
    description: "Press buttons and fill inputs on an app's screen. The reply is the new screen.",
    defaults: { name: 'AUI Execute' },
    parameterPane: 'wide',
    documentationUrl,
    usableAsTool: true,
    inputs: [NodeConnectionTypes.Main],
    outputs: [NodeConnectionTypes.Main],
    credentials: [{ name: 'offstageApi', required: true }],
    properties,
  };

  methods = { listSearch: { searchApps: searchList('/v1/apps') } };

  async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
    const api = await connect(this);
    return runJobs(this, api, appWork(this, api));
  }
}
