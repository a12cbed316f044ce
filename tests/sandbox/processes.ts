import { readdirSync, readFileSync } from 'node:fs';

/** The running processes whose command line holds `text`. */
export function processesWith(text: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(text);
    } catch {
      return false;
    }
  });
}

/** A number of seconds to sleep that no other process has in its command line. */
export function sleepMarker(): string {
  return `600.${String(Math.random()).slice(2, 12)}`;
}
