import { resolve } from 'node:path';
import type { Client, FetchLike, Transport } from '@modelcontextprotocol/client';
import type { RequestInit } from 'undici';
import { messageOf, OffstageError } from '../../base/errors.js';
import { packageVersion } from '../../base/package.js';
import { fillSecrets } from '../../catalog/secret-references.js';
import { toolError } from '../../handlers/invocation.js';
import { keepSecrets, type SecretKeeper } from '../../handlers/secret-keeper.js';
import type { Platform } from '../../jobs/capability.js';
import type { McpServer } from './config.js';

export interface Connection {
  client: Client;
  secrets: SecretKeeper;
}

const STDERR_CHARS_KEPT = 2000;

/** The code of the error that stands in for an answer which will never come. It lies outside JSON-RPC's own range. */
export const ANSWER_LOST = -40_001;

/** When the stream of an answer ends without it, the SDK would leave the request waiting for its time-out. */
function failingOnLostStreams(transport: Transport): Transport {
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (!('id' in message && 'method' in message && message.method.startsWith('tools/')))
      return send(message, options);
    const error = { code: ANSWER_LOST, message: 'the connection closed before the answer' };
    // This also fires after a real answer, when the client no longer knows the id and ignores it.
    const onRequestStreamEnd = (): void => transport.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return send(message, { ...options, onRequestStreamEnd });
  };
  return transport;
}

async function transportFor(
  { config, guard }: Platform,
  server: McpServer,
  secrets: SecretKeeper,
  onStderr: (text: string) => void,
): Promise<Transport> {
  if (server.transport === 'stdio') {
    const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
    // The SDK passes on only PATH, HOME and the like, so a server never sees the service's own keys.
    const transport = new StdioClientTransport({
      command: server.command,
      args: server.args,
      env: fillSecrets(server.env, secrets.secret),
      cwd: resolve(config.home, server.cwd ?? '.'),
      stderr: 'pipe',
      maxBufferSize: config.tools.max_response_mb * 2 ** 20,
    });
    transport.stderr?.on('data', (chunk: Buffer) => onStderr(chunk.toString()));
    return transport;
  }
  const { SSEClientTransport, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  const fetch: FetchLike = (url, init) => guard.fetch('caller', url, init as RequestInit);
  const options = { fetch, requestInit: { headers: fillSecrets(server.headers, secrets.secret) } };
  const Remote = server.transport === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
  return failingOnLostStreams(new Remote(new URL(server.url), options));
}

/** Starts or dials a server. Throws `tool_error`, with what the server last printed. */
export async function connect(
  platform: Platform,
  server: McpServer,
  stopping: AbortSignal,
): Promise<Connection> {
  const { Client } = await import('@modelcontextprotocol/client');
  const secrets = keepSecrets(platform.config);
  const client = new Client(
    { name: 'offstage', version: packageVersion() },
    // Over stdio the probe for a newer protocol would start the server twice.
    { versionNegotiation: { mode: server.transport === 'http' ? 'auto' : 'legacy' } },
  );
  let stderr = '';
  const transport = await transportFor(platform, server, secrets, (text) => {
    stderr = secrets.mask(stderr + text).slice(-STDERR_CHARS_KEPT);
  });
  try {
    const timeout = platform.config.tools.mcp_connect_seconds * 1000;
    await client.connect(transport, { timeout, signal: stopping });
    return { client, secrets };
  } catch (error) {
    await transport.close();
    if (error instanceof OffstageError && error.code === 'address_refused') throw error;
    const printed = stderr.trim() && `\nIt printed: ${stderr.trim()}`;
    throw secrets.maskError(
      toolError(`The MCP server "${server.name}" cannot be reached: ${messageOf(error)}${printed}`, {
        hint: 'Check its entry in mcp.json. If it is slow to start, raise tools.mcp_connect_seconds.',
      }),
    );
  }
}
