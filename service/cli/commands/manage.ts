import { Option, type Command } from 'commander';
import { connect } from '../client/api.js';
import type { SyncFlags } from '../knowledge/run.js';
import type { KeyFlags } from '../manage/keys.js';
import type { AddFlags } from '../manage/providers.js';
import { print } from '../terminal.js';
import { clientCommand, wholeNumber } from './options.js';

interface Flags {
  url?: string;
  json?: boolean;
  status?: string;
  model?: string;
  output?: string;
}

function listCommand(parent: Command, description: string): Command {
  return clientCommand(parent, 'list', description).option('--json', 'print JSON');
}

function addJobs(jobs: Command): void {
  const load = () => import('../manage/jobs.js');
  listCommand(jobs, 'list the latest jobs')
    .option('--status <status>', 'only those with this status')
    .action(async (flags: Flags) => (await load()).listJobs(await connect(flags), flags));
  clientCommand(jobs, 'resume <id>', 'follow a job to its end, and answer what it asks')
    .option('-o, --output <folder>', 'where files that are made go (default: offstage-output)')
    .option('--json', 'print the job as JSON')
    .action(async (id: string, flags: Flags) => (await load()).resumeJob(await connect(flags), id, flags));
  clientCommand(jobs, 'cancel <id>', 'cancel a job').action(async (id: string, flags: Flags) =>
    (await load()).cancelJob(await connect(flags), id),
  );
}

function addThreads(threads: Command): void {
  const load = () => import('../chat/threads.js');
  listCommand(threads, 'list the latest threads').action(async (flags: Flags) =>
    (await load()).listThreads(await connect(flags), flags.json),
  );
  clientCommand(
    threads,
    'export <thread> [file]',
    'save a thread as JSON, or as Markdown in a .md file',
  ).action(async (thread: string, file: string | undefined, flags: Flags) =>
    (await load()).exportThread(await connect(flags), thread, file),
  );
  clientCommand(threads, 'import <file>', 'bring in an exported thread, and print its id').action(
    async (file: string, flags: Flags) =>
      print((await (await load()).importThread(await connect(flags), file)).id),
  );
}

function addProviders(providers: Command): void {
  const load = () => import('../manage/providers.js');
  listCommand(providers, "list the service's providers").action(async (flags: Flags) =>
    (await load()).listProviders(await connect(flags), flags.json),
  );
  providers
    .command('add <name>')
    .description("add or change a provider in this machine's settings")
    .option('--base-url <url>', 'its address; well-known names have a default')
    .addOption(new Option('--type <api>', 'the API that it speaks').choices(['chat', 'responses', 'ollama']))
    .option('-m, --model <model>', 'make this model of it the default')
    .option('--key-stdin', 'read its API key from stdin, where a terminal would ask')
    .action(async (name: string, flags: AddFlags) => (await load()).addProvider(name, flags));
  clientCommand(providers, 'test <name>', 'make one short call to a provider')
    .option('-m, --model <model>', 'the model to call')
    .action(async (name: string, flags: Flags) =>
      (await load()).testProvider(await connect(flags), name, flags.model),
    );
  providers
    .command('remove <name>')
    .description("remove a provider from this machine's settings")
    .action(async (name: string) => (await load()).removeProvider(name));
}

function addPackages(packages: Command): void {
  const load = () => import('../manage/python.js');
  listCommand(packages, 'list the package sets').action(async (flags: Flags) =>
    (await load()).listPackages(await connect(flags), flags.json),
  );
  clientCommand(packages, 'add <packages...>', 'build a set ahead of the jobs that name it').action(
    async (names: string[], flags: Flags) => (await load()).addPackages(await connect(flags), names),
  );
  clientCommand(packages, 'test <packages...>', 'import a set in the sandbox').action(
    async (names: string[], flags: Flags) => (await load()).testPackages(await connect(flags), names),
  );
  clientCommand(packages, 'remove <set>', 'remove a set by its id, or every set that names a package').action(
    async (name: string, flags: Flags) => (await load()).removePackages(await connect(flags), name),
  );
}

function addSessions(sessions: Command): void {
  const load = () => import('../manage/python.js');
  listCommand(sessions, 'list the sessions').action(async (flags: Flags) =>
    (await load()).listSessions(await connect(flags), flags.json),
  );
  clientCommand(sessions, 'reset <session>', "drop a session's variables and files").action(
    async (session: string, flags: Flags) => (await load()).resetSession(await connect(flags), session),
  );
  clientCommand(sessions, 'delete <session>', 'delete a session').action(
    async (session: string, flags: Flags) => (await load()).deleteSession(await connect(flags), session),
  );
}

function addKeys(keys: Command): void {
  const load = () => import('../manage/keys.js');
  clientCommand(keys, 'create <name>', 'make a key, and print it')
    .option('--scopes <names>', 'any of run, define and admin, comma-separated (default: run)')
    .option('--requests-per-minute <count>', 'its rate limit', wholeNumber(1))
    .option('--max-concurrent-jobs <count>', 'most jobs queued or running at once', wholeNumber(1))
    .action(async (name: string, flags: Flags & KeyFlags) =>
      (await load()).createKey(await connect(flags), name, flags),
    );
  listCommand(keys, 'list the named keys').action(async (flags: Flags) =>
    (await load()).listKeys(await connect(flags), flags.json),
  );
  clientCommand(keys, 'revoke <name>', 'revoke a key at once').action(async (name: string, flags: Flags) =>
    (await load()).revokeKey(await connect(flags), name),
  );
}

function addKnowledge(knowledge: Command): void {
  clientCommand(
    knowledge,
    'sync <dir>',
    'make a vector store follow a folder: its new files, edits and deletions',
  )
    .option(
      '--store <key-or-id>',
      "the vector store, created if it is a new key (default: the folder's name)",
    )
    .option('--source <name>', "marks this folder's files in the store (default: its full path)")
    .option('--watch', 'keep running, and sync each change')
    .option('--dry-run', 'only say what would change')
    .action(async (folder: string, flags: SyncFlags) =>
      (await import('../knowledge/run.js')).runSync(folder, flags),
    );
}

function addImport(from: Command): void {
  clientCommand(from, 'yorg <dir>', "load YORG Open Assistant's tools, stage files, assistants and threads")
    .option('--replace', 'overwrite tools and assistants that exist already')
    .action(async (folder: string, flags: Flags & { replace?: boolean }) =>
      (await import('../import-yorg/run.js')).run(folder, flags),
    );
}

export function addManageCommands(program: Command): void {
  program.commandsGroup('Manage:');
  clientCommand(program, 'apply <paths...>', 'save the tools, apps and assistants that files define').action(
    async (paths: string[], flags: Flags) =>
      (await import('../manage/apply.js')).apply(await connect(flags), paths),
  );
  addJobs(program.command('jobs').description('list, resume and cancel jobs'));
  addThreads(program.command('threads').description('list, export and import threads'));
  addProviders(program.command('providers').description('list, add, test and remove model providers'));
  addPackages(program.command('packages').description('list, add, test and remove Python package sets'));
  addSessions(program.command('sessions').description('list, reset and delete Python sessions'));
  addKeys(program.command('keys').description('create, list and revoke named API keys'));
  addKnowledge(program.command('knowledge').description('manage the documents that assistants search'));
  addImport(program.command('import').description("bring in another system's data"));
}
