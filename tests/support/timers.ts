import { jest } from '@jest/globals';

/**
 * Lets a test move the clock for one module or library, named by a part of its path. Jest's fake timers would also
 * move it for the locks and connections of the service around it.
 */
export function watchTimers(path: string) {
  const { setTimeout: set, clearTimeout: clear } = globalThis;
  const pending = new Map<unknown, { run: () => void; ms: number }>();
  const spies = [
    jest.spyOn(globalThis, 'setTimeout').mockImplementation(((handler: any, ms = 0, ...given: unknown[]) => {
      const caller = new Error()
        .stack!.split('\n')
        .slice(2)
        .find((frame) => !frame.includes('jest-mock'));
      if (!caller?.includes(path)) return set(handler, ms, ...given);
      const run = () => {
        clearTimeout(timer);
        handler(...given);
      };
      const timer = set(run, ms);
      pending.set(timer, { run, ms });
      return timer;
    }) as any),
    jest.spyOn(globalThis, 'clearTimeout').mockImplementation((timer) => {
      pending.delete(timer);
      clear(timer);
    }),
  ];
  return {
    pending: () => pending.size,
    /** Ends the watch, and fires the timers that were set for at most `ms`. */
    pass(ms: number) {
      for (const spy of spies) spy.mockRestore();
      for (const timer of [...pending.values()]) if (timer.ms <= ms) timer.run();
    },
  };
}
