import type { Command } from 'commander';

export function addBackupCommands(program: Command): void {
  program
    .command('backup <folder>')
    .description('copy the data in Redis and the file store into a new folder')
    .action(async (folder: string) => (await import('../backup/index.js')).backup(folder));
  program
    .command('restore <folder>')
    .description('put a backup into an installation that is stopped')
    .option('--replace', 'delete the data that the installation holds')
    .action(async (folder: string, flags: { replace?: boolean }) =>
      (await import('../backup/index.js')).restore(folder, flags),
    );
}
