import { useEffect, useRef, useState } from 'preact/hooks';

/** How often a live view asks again. */
export const LIVE_MS = 2000;

export interface Loaded<Data> {
  data: Data | undefined;
  error: Error | undefined;
  reload: () => void;
}

/** Loads again when `inputs` change, and every `everyMs` while the tab shows. Old data stays until new data comes. */
export function useLoad<Data>(
  load: () => Promise<Data> | undefined,
  inputs: unknown[],
  everyMs?: number,
): Loaded<Data> {
  const [state, setState] = useState<{ data?: Data; error?: Error }>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    let current = true;
    let timer: number | undefined;
    async function refresh(): Promise<void> {
      try {
        const data = await load();
        if (current) setState({ data });
      } catch (error) {
        if (current) setState(({ data }) => ({ data, error: error as Error }));
      }
      later();
    }
    function later(): void {
      if (current && everyMs)
        timer = window.setTimeout(() => (document.hidden ? later() : void refresh()), everyMs);
    }
    void refresh();
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [...inputs, reloads, everyMs]);
  return { data: state.data, error: state.error, reload: () => setReloads((count) => count + 1) };
}

export interface Action {
  busy: boolean;
  error: Error | undefined;
  /** Does nothing while earlier work runs, so a double click acts once, and no button has to give up the focus. */
  start: (work: () => Promise<unknown>) => void;
}

let actionsUnderWay = 0;

/** The pointer shows that a click is still being carried out. */
function countAction(change: 1 | -1): void {
  actionsUnderWay += change;
  document.body.classList.toggle('working', actionsUnderWay > 0);
}

export function useAction(): Action {
  const running = useRef(false);
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  async function perform(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    countAction(1);
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
    running.current = false;
    countAction(-1);
  }
  return { busy: state.busy, error: state.error, start: (work) => void perform(work) };
}
