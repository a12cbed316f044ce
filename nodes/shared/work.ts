import type { IDataObject } from 'n8n-workflow';
import type { Batch, Job } from './contract';
import type { Outcome } from './outcomes';
import type { Items } from './parameters';

type Input = Record<string, unknown>;
export type WaitMode = 'stay' | 'pause' | 'none';

/** The jobs of a batch in their order, each with the index of its input item. */
export type ItemsByJob = Map<string, number>;

/** What is particular to one operation of a node. `runJobs` does the rest. */
export interface Work<Output> {
  kind: string;
  /** The input items of each job. By default, a job for each item. */
  groups?: number[][];
  /** The input of a new job, or of several, or the id of a job that exists. */
  plan(items: Items): Promise<Input | Input[] | string>;
  /** Given a job that has ended. */
  present(job: Job<Output>, items: Items): Promise<Outcome[]> | Outcome[];
  /** `present` is also given jobs that need action, or are blocked by one that does. */
  canAsk?: boolean;
  outputs?: number;
  /** Kept on each new job, for whichever node comes to present it. */
  metadata?: IDataObject;
  /** The jobs are another node's, so Stop leaves them running. */
  onlyWatches?: boolean;
  /** Takes over waiting for a batch, to do something meanwhile. The node then never pauses. */
  attend?(itemsByJob: ItemsByJob, settled: () => Promise<Batch>): Promise<Batch>;
  /** `attend` needs the jobs' ids at once, to pass their text on. */
  streams?: boolean;
}
