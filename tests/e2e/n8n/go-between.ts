import { once } from 'node:events';
import { createServer, request, type IncomingMessage, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

interface Exchange {
  method: string;
  body: string;
  status: number;
}

/** Gives the body to answer with, or null to cut the connection instead. */
type Alter = (exchange: Exchange, reply: Buffer) => Buffer | string | null | Promise<Buffer | string>;

const servers: Server[] = [];

/** A proxy on loopback in front of `target`, with which a test decides when a reply comes, and whether. */
export async function startGoBetween(target: string, alter: Alter = (_exchange, reply) => reply) {
  const seen: Exchange[] = [];
  const server = createServer((req, res) => {
    async function pass() {
      const { method = 'GET' } = req;
      const headers = { ...req.headers, 'accept-encoding': 'identity' };
      const body = await buffer(req);
      const onward = request(target + req.url, { method, headers, agent: false }).end(body);
      const [reply] = (await once(onward, 'response')) as [IncomingMessage];
      const content = await buffer(reply);
      const exchange = { method, body: String(body), status: reply.statusCode! };
      seen.push(exchange);
      const answer = await alter(exchange, content);
      if (answer === null) return res.destroy();
      res.writeHead(exchange.status, {
        'content-type': reply.headers['content-type'] ?? 'text/plain',
        connection: 'close',
      });
      res.end(answer);
    }
    pass().catch(() => res.destroy());
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}

export function closeGoBetweens() {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
}
