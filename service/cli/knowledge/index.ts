import type { Command } from 'commander';
import type { SyncFlags } from './run.js';

export function addKnowledgeCommands(program: Command): void {
  program
    .command('knowledge')
    .description('Manage the documents that assistants search')
    .command('sync')
    .description('Make a vector store follow a folder: its new files, edits and deletions')
    .argument('<dir>', 'the folder')
    .option(
      '--store <key-or-id>',
      "the vector store, created if it is a new key (default: the folder's name)",
    )
    .option('--source <name>', "marks this folder's files in the store (default: its full path)")
    .option('--watch', 'keep running, and sync each change')
    .option('--dry-run', 'only say what would change')
    .option('--url <url>', 'the address of the API')
    .action(async (folder: string, flags: SyncFlags) => (await import('./run.js')).runSync(folder, flags));
}
