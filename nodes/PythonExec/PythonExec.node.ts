import {
  NodeConnectionTypes,
  type IExecuteFunctions,
  type INodeExecutionData,
  type INodeType,
  type INodeTypeDescription,
} from 'n8n-workflow';
import { cancelJobs } from '../shared/job-control';
import { callbackWebhook, wake } from '../shared/pause';
import { documentationUrl } from '../shared/properties';
import { runJobs } from '../shared/run';
import { connect } from '../shared/transport';
import { properties } from './properties';
import { getResult, runCode } from './work';

export class PythonExec implements INodeType {
  description: INodeTypeDescription = {
    displayName: 'Python Exec',
    name: 'pythonExec',
    icon: { light: 'file:../icons/python-exec.svg', dark: 'file:../icons/python-exec.dark.svg' },
    group: ['transform'],
    version: 1,
    subtitle:
      '={{ { run: "Run Code", getResult: "Get Result", cancel: "Cancel Job" }[$parameter.operation] }}',
    description: 'Run Python with pandas, files and charts in a sandbox',
    defaults: { name: 'Python Exec' },
    parameterPane: 'wide',
    documentationUrl,
    usableAsTool: true,
    inputs: [NodeConnectionTypes.Main],
    outputs: [NodeConnectionTypes.Main],
    credentials: [{ name: 'offstageApi', required: true }],
    webhooks: [callbackWebhook],
    properties,
  };

  // The webhook only ends a pause. There is nothing to register with the service.
  webhookMethods = {
    default: {
      checkExists: async (): Promise<boolean> => true,
      create: async (): Promise<boolean> => true,
      delete: async (): Promise<boolean> => true,
    },
  };

  webhook = wake;

  async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
    const api = await connect(this);
    const operation = this.getNodeParameter('operation', 0);
    if (operation === 'cancel') return cancelJobs(this, api);
    return runJobs(this, api, operation === 'run' ? runCode(this, api) : getResult(this, api));
  }
}
