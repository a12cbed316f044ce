import type { Config } from '../base/config/schema.js';
import { OffstageError } from '../base/errors.js';
import { mayCallTools } from './outgoing.js';
import { formatPrompt, readAnswer } from './response-format.js';
import type { Models } from './types.js';
import { addUsage } from './usage.js';

export function createConform({ models: settings }: Config, complete: Models['complete']): Models['conform'] {
  return async (ctx, key, request, draft) => {
    const format = request.response_format ?? { type: 'text' };
    let { messages } = request;
    let completion = draft ?? (await complete(ctx, `${key}/0`, { ...request, tools: undefined }));
    let usage = addUsage(draft ? null : completion.usage);
    // A draft that was written with tools on offer never saw the format, so the first turn after it is no repair.
    const freeTurns = draft && mayCallTools(request) ? 1 : 0;

    for (let turn = 1; ; turn++) {
      const { content, tool_calls } = completion.message;
      const answer = readAnswer(content, format);
      if ('json' in answer) return { completion, json: answer.json, usage };
      const isRepair = turn > freeTurns;
      const output = { text: content, json: null, usage };
      if (isRepair && completion.cut)
        throw new OffstageError('invalid_output', 'The answer was cut off before its JSON was complete.', {
          hint: "Raise max_tokens or the model's context, or ask for less.",
          output,
        });
      if (turn > freeTurns + settings.repairs)
        throw new OffstageError(
          'invalid_output',
          `The answer does not fit the response format: ${answer.problem}`,
          {
            param: 'response_format',
            hint: 'Simplify the schema, use a stronger model, or raise models.repairs.',
            output,
          },
        );
      if (request.stream !== false)
        await ctx.step(`${key}/${turn}/reset`, (step) => step.announce({ type: 'reset' }), {
          repeatable: true,
        });
      messages = [
        ...messages,
        // A call that was not on offer will get no result, so it must not be sent back.
        tool_calls ? { role: 'assistant', content } : completion.message,
        { role: 'user', content: formatPrompt(format, isRepair ? answer.problem : '') },
      ];
      completion = await complete(ctx, `${key}/${turn}`, { ...request, messages, tools: undefined });
      usage = addUsage(usage, completion.usage);
    }
  };
}
