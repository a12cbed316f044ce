import type { Target } from './catalog.js';
import type { Quirk } from './failure.js';
import { formatPrompt } from './response-format.js';
import type { Message, ModelRequest } from './types.js';

export function textOf({ content }: Message): string {
  if (typeof content === 'string') return content;
  return content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n\n');
}

export function mayCallTools({ tools = [], tool_choice }: ModelRequest): boolean {
  return tools.length > 0 && tool_choice !== 'none';
}

/** Many chat templates take one system message only, and only at the start. */
function withInstruction(messages: Message[], instruction: string): Message[] {
  const [first, ...rest] = messages;
  if (first?.role !== 'system') return [{ role: 'system', content: instruction }, ...messages];
  return [{ role: 'system', content: `${first.content}\n\n${instruction}` }, ...rest];
}

function forProvider(message: Message, provider: string): Message {
  if (message.role !== 'assistant') return message;
  const { content, tool_calls, provider_data } = message;
  return {
    role: 'assistant',
    content,
    // A model can make up a name that its own API refuses to be sent back.
    tool_calls: tool_calls?.map((call) => ({
      ...call,
      name: call.name.replace(/[^\w-]/g, '_').slice(0, 64),
    })),
    provider_data: provider_data?.provider === provider ? provider_data : undefined,
  };
}

/** The request as this model is to get it, whichever API it speaks. */
export function outgoing(request: ModelRequest, target: Target, quirks: ReadonlySet<Quirk>): ModelRequest {
  const sent = {
    ...request,
    messages: request.messages.map((message) => forProvider(message, target.provider)),
  };
  if (request.tools?.length)
    sent.tools = request.tools.map(({ name, description, parameters, strict }) => ({
      name,
      description,
      parameters,
      strict,
    }));
  else sent.tools = sent.tool_choice = sent.parallel_tool_calls = undefined;
  const format = request.response_format;
  if (!format || format.type === 'text' || mayCallTools(request))
    return { ...sent, response_format: undefined };
  if (quirks.has('response_format'))
    return {
      ...sent,
      response_format: undefined,
      messages: withInstruction(sent.messages, formatPrompt(format)),
    };
  // OpenAI refuses JSON mode unless a message mentions JSON, and other servers then write white space without end.
  if (format.type === 'json_object' && !sent.messages.some((message) => /json/i.test(textOf(message))))
    sent.messages = withInstruction(sent.messages, formatPrompt(format));
  return sent;
}
