import { pino, type Logger } from 'pino';

export type { Logger };

/** JSON lines on stderr, which leaves stdout to what a command prints for people. */
export function createLogger(level: string): Logger {
  return pino({ level, formatters: { level: (label) => ({ level: label }) } }, pino.destination(2));
}
