export interface Reply {
  status: number;
  headers: Headers;
  body: any;
}

export type Client = ReturnType<typeof clientFor>;

const WAIT = '?wait=80';

export function parseEvents(text: string): any[] {
  return text
    .split('\n\n')
    .map((block) => Object.fromEntries(block.split('\n').map((line) => line.split(/: ?(.*)/s, 2))))
    .filter((fields) => fields.data)
    .map((fields) => ({ id: fields.id, ...JSON.parse(fields.data) }));
}

export function clientFor(url: string, key: string) {
  const authorization = `Bearer ${key}`;

  async function request(
    method: string,
    path: string,
    body?: unknown,
    headers: Record<string, string> = {},
  ): Promise<Reply> {
    const raw =
      body === undefined ||
      typeof body === 'string' ||
      body instanceof FormData ||
      body instanceof Uint8Array;
    const response = await fetch(url + path, {
      method,
      body: raw ? (body as any) : JSON.stringify(body),
      headers: { authorization, ...(raw ? {} : { 'content-type': 'application/json' }), ...headers },
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      body: isJson && text ? JSON.parse(text) : text,
    };
  }

  /** The body of a request that is meant to succeed. */
  async function ok(method: string, path: string, body?: unknown): Promise<any> {
    const reply = await request(method, path, body);
    if (reply.status >= 300)
      throw new Error(`${method} ${path}: ${reply.status} ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  return {
    url,
    key,
    request,
    ok,
    run: (kind: string, input: unknown, extra: object = {}) =>
      ok('POST', `/v1/jobs${WAIT}`, { kind, input, ...extra }),
    submit: (kind: string, input: unknown, extra: object = {}) =>
      ok('POST', '/v1/jobs', { kind, input, ...extra }),
    job: (id: string) => ok('GET', `/v1/jobs/${id}`),
    wait: (id: string) => ok('GET', `/v1/jobs/${id}${WAIT}`),
    resume: (id: string, responses: object[]) => ok('POST', `/v1/jobs/${id}/resume${WAIT}`, { responses }),
    cancel: (id: string) => ok('POST', `/v1/jobs/${id}/cancel`),
    /** Each event's data, with its `type` and `id`. */
    events: async (id: string) => parseEvents(await ok('GET', `/v1/jobs/${id}/events`)),
    async upload(
      name: string,
      content: string | Uint8Array,
      fields: Record<string, string> = {},
    ): Promise<string> {
      const form = new FormData();
      for (const [field, value] of Object.entries(fields)) form.set(field, value);
      form.set('file', new Blob([content]), name);
      return (await ok('POST', '/v1/files', form)).id;
    },
    async download(id: string): Promise<Buffer> {
      const response = await fetch(`${url}/v1/files/${id}/content`, { headers: { authorization } });
      if (!response.ok) throw new Error(`Download of ${id}: ${response.status} ${await response.text()}`);
      return Buffer.from(await response.arrayBuffer());
    },
  };
}
