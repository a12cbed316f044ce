import type { VNode } from 'preact';
import type { Job } from '../../jobs/job.js';
import { post, url, type ApiError } from '../api.js';
import { useAction } from '../hooks.js';
import { Problem } from '../parts/basics.js';
import { ConfirmButton } from '../parts/form.js';
import { isOver } from './watch.js';

/** Cancel for a job that is under way, and Retry for one that failed or was cancelled. */
export function JobControls(props: {
  job: Job;
  onCancelled: () => void;
  onRetried: (id: string) => void;
}): VNode | null {
  const { job } = props;
  const action = useAction();
  if (job.status === 'completed' || job.parent_id !== null) return null;
  const cancel = (): Promise<void> => post(url`jobs/${job.id}/cancel`).then(props.onCancelled);
  const retry = async (force?: true): Promise<void> =>
    props.onRetried((await post<Job>(url`jobs/${job.id}/retry`, { force })).id);
  const isRisky = (action.error as ApiError | undefined)?.code === 'outcome_unknown';
  return (
    <div class="row">
      <button type="button" onClick={() => action.start(isOver(job) ? retry : cancel)}>
        {isOver(job) ? 'Retry' : 'Cancel'}
      </button>
      {isRisky && (
        <ConfirmButton
          question="A step may already have taken effect. Run it again?"
          action={action}
          work={() => retry(true)}
        >
          Retry anyway
        </ConfirmButton>
      )}
      <Problem error={isRisky && action.error ? { message: action.error.message } : action.error} />
    </div>
  );
}
