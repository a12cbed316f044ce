import { OffstageError } from '../base/errors.js';
import type { RunState } from './run-state.js';

type Budget = 'max_total_tokens' | 'max_prompt_tokens' | 'max_completion_tokens';

export function overBudget({ plan: { settings, options } }: RunState, param: Budget): OffstageError {
  const limit = param === 'max_total_tokens' ? settings[param] : options[param];
  return new OffstageError('budget_exceeded', `The run needs more than its ${limit} tokens (${param}).`, {
    param,
    hint: `Raise ${param}, or send a new message on the thread to go on from here.`,
  });
}

export function promptTokensLeft({ plan, usage }: RunState): number {
  return (plan.options.max_prompt_tokens ?? Infinity) - usage.prompt_tokens;
}

/** The `max_tokens` of the next request, if the run has that budget. */
export function completionTokensLeft({ plan, usage }: RunState): number | undefined {
  const limit = plan.options.max_completion_tokens;
  return limit ? limit - usage.completion_tokens : undefined;
}

/** Throws unless the run may make another model call. */
export function checkBudgets(run: RunState): void {
  if ((run.scope.tokensLeft() ?? Infinity) <= 0) throw overBudget(run, 'max_total_tokens');
  if ((completionTokensLeft(run) ?? Infinity) <= 0) throw overBudget(run, 'max_completion_tokens');
}
