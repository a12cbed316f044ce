import { z } from 'zod';
import { OffstageError } from '../../base/errors.js';
import { execInput, type ExecInput, type ExecOutput } from '../../python/exec-schema.js';
import { approvalField, latestByName, type Scope, type ToolCall, type ToolResult } from './toolset.js';

export const codeEntry = z.strictObject({
  type: z.literal('code_interpreter'),
  ...execInput.pick({ packages: true, secrets: true, network: true, memory_mb: true }).shape,
  timeout_seconds: z.number().positive().max(86_400).optional().describe('Running time of one call.'),
  blocks: z
    .boolean()
    .optional()
    .describe('Adds named blocks that can be edited and run again, and shell blocks.'),
  ...approvalField,
});
export type CodeEntry = z.output<typeof codeEntry>;

export interface Block {
  language: 'python' | 'shell';
  code: string;
  version: number;
}

export interface CodeState {
  /** Whether the session has been used. */
  begun?: boolean;
  /** The files that it has been given. */
  delivered?: string[];
  /** Packages that a person approved. */
  packages?: string[];
  blocks?: [name: string, block: Block][];
}
export type CodeScope = Scope<CodeState>;

export function changeState(scope: CodeScope, change: CodeState): void {
  scope.state.set({ ...scope.state.get(), ...change });
}

export function secretsOf({ secrets = [] }: CodeEntry, { settings }: CodeScope): string[] {
  return [...new Set([...secrets, ...Object.keys(settings.role?.envs ?? {})])];
}

/** A thread's own session has just what its assistant lists, whatever an earlier run gave it. A shared one keeps its own. */
function sessionSettings(entry: CodeEntry, scope: CodeScope): Partial<ExecInput> {
  const secrets = secretsOf(entry, scope);
  const packages = [...new Set([...(entry.packages ?? []), ...(scope.state.get()?.packages ?? [])])];
  const own = !scope.sharesSession;
  return {
    session: scope.pythonSession,
    tools: scope.toolsForCode(),
    memory_mb: entry.memory_mb,
    packages: packages.length > 0 ? packages : undefined,
    secrets: own || secrets.length > 0 ? secrets : undefined,
    network: entry.network ?? (own ? 'off' : undefined),
  };
}

function noticeOf(session: ExecOutput['session'] | undefined, begun: boolean): string | undefined {
  if (session?.state === 'new' && begun)
    return 'The session had ended, so earlier variables are gone. Earlier files are back from the next call on.';
  if (session?.state !== 'restored' || (session.lost.length === 0 && session.lost_calls === 0))
    return undefined;
  const lost = session.lost.length > 0 ? ` These variables were lost: ${session.lost.join(', ')}.` : '';
  const missed = session.lost_calls > 0 ? ` What the last ${session.lost_calls} calls did was lost.` : '';
  return `The session was restored from a snapshot.${lost}${missed}`;
}

/** The line of the outermost frame. A syntax error has no frame `in` anything, since nothing ran. */
function failedLine(traceback: string | null | undefined): number {
  return Number(/^\s*File "[^"]*", line (\d+), in /m.exec(traceback ?? '')?.[1] ?? 1);
}

/** Runs code in the thread's session, with the files that the session has yet to get. */
export async function runPython(
  call: ToolCall,
  code: string,
  entry: CodeEntry,
  scope: CodeScope,
): Promise<ToolResult & { content: Record<string, unknown> }> {
  const { begun = false, delivered = [] } = scope.state.get() ?? {};
  const forCode = latestByName(
    scope.files().filter(({ tools }) => tools?.includes('code_interpreter') ?? true),
  );
  const fresh = forCode.filter(({ file_id }) => !delivered.includes(file_id));
  const input = {
    code,
    files: fresh.map(({ file_id, name }) => ({ file_id, name })),
    ...sessionSettings(entry, scope),
  };

  let output: Partial<ExecOutput>;
  let error: OffstageError | undefined;
  try {
    output = await call.run<ExecOutput>('python.exec', input, { timeoutSeconds: entry.timeout_seconds });
  } catch (thrown) {
    if (!(thrown instanceof OffstageError) || scope.ctx.signal.aborted) throw thrown;
    [error, output] = [thrown, thrown.output ?? {}];
  }

  const { result, stdout, stderr, traceback, truncated, session, files = [] } = output;
  if (session) {
    const still = session.state === 'new' ? [] : delivered;
    changeState(scope, {
      begun: true,
      delivered: [...still, ...[...fresh, ...files].map(({ file_id }) => file_id)],
    });
  }
  const shown = { stdout, stderr, traceback, truncated, notice: noticeOf(session, begun) };
  return {
    content: {
      ...(!error && { result }),
      ...Object.fromEntries(Object.entries(shown).filter(([, value]) => value)),
    },
    error,
    files,
    script: { code, failed_at_line: error && failedLine(traceback) },
  };
}
