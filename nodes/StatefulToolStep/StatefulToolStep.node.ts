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
import { getArguments, getStages } from './stages';
import { stepWork } from './work';

export class StatefulToolStep implements INodeType {
  description: INodeTypeDescription = {
    displayName: 'Stateful Tool Step',
    name: 'statefulToolStep',
    icon: {
      light: 'file:../icons/stateful-tool-step.svg',
      dark: 'file:../icons/stateful-tool-step.dark.svg',
    },
    group: ['transform'],
    version: 1,
    subtitle: '={{ $parameter.operation === "reset" ? "Reset" : $parameter.goto || "Start or Show" }}',
    description: 'Move a multi-stage tool to its next stage. The reply lists the legal next moves.',
    defaults: { name: 'Stateful Tool Step' },
    documentationUrl,
    usableAsTool: true,
    inputs: [NodeConnectionTypes.Main],
    outputs: [NodeConnectionTypes.Main, NodeConnectionTypes.Main],
    outputNames: ['Next', 'Done'],
    credentials: [{ name: 'offstageApi', required: true }],
    properties,
  };

  methods = {
    listSearch: { searchTools: searchList('/v1/tools?type=stateful') },
    loadOptions: { getStages },
    resourceMapping: { getArguments },
  };

  async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
    const api = await connect(this);
    return runJobs(this, api, stepWork(this, api));
  }
}
