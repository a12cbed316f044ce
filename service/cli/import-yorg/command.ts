import type { Command } from 'commander';

export function addImportCommands(program: Command): void {
  program
    .command('import')
    .description("bring in another system's data")
    .command('yorg')
    .description("load YORG Open Assistant's tools.yaml, stage files, assistants.yaml and threads.yaml")
    .argument('<dir>', 'the folder that holds them, at any depth')
    .option('--replace', 'overwrite tools and assistants that exist already')
    .option('--url <address>', "the service's address")
    .action(async (folder: string, flags: { url?: string; replace?: boolean }) =>
      (await import('./run.js')).run(folder, flags),
    );
}
