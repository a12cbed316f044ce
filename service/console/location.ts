import { useEffect, useState } from 'preact/hooks';
import { withQuery } from './api.js';

/** What the address says after its `#`: `/PAGE/ID?QUERY`. */
export interface Place {
  page: string;
  id: string | undefined;
  query: Record<string, string | undefined>;
}

export function hrefOf(page: string, id?: string, query: Place['query'] = {}): string {
  return withQuery(`#/${page}${id ? `/${encodeURIComponent(id)}` : ''}`, query);
}

export function go(...place: Parameters<typeof hrefOf>): void {
  location.hash = hrefOf(...place);
}

function currentPlace(): Place {
  const [path = '', search] = location.hash.split('?');
  const [, page = '', id] = path.split('/');
  // Unlike decodeURIComponent, this does not throw on a mistyped address.
  const decoded = new URLSearchParams(`id=${id ?? ''}`).get('id') || undefined;
  return { page, id: decoded, query: Object.fromEntries(new URLSearchParams(search)) };
}

/** Changes the query, and keeps the page. */
export function setQuery(changes: Place['query']): void {
  const { page, id, query } = currentPlace();
  go(page || 'jobs', id, { ...query, ...changes });
}

/** What `read` gives, read again on each such event of the window. */
export function useWindowValue<Value>(event: string, read: () => Value): Value {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    update();
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event, read]);
  return value;
}

export function usePlace(): Place {
  return useWindowValue('hashchange', currentPlace);
}
