import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream';

const ip = (command: string) =>
  execFileSync('ip', command.split(' '), { stdio: ['ignore', 'ignore', 'inherit'] });

/** Hosts in network namespaces of their own, on a bridge whose `gateway` address is this machine's. It needs root and iproute2. */
export function createNetwork(count: number) {
  const bridge = `ofs${process.pid}`;
  const subnet = `10.213.${process.pid % 250}`;
  const gateway = `${subnet}.1`;
  const cleanUps: (() => unknown)[] = [];
  ip(`link add ${bridge} up type bridge`);
  cleanUps.push(() => ip(`link delete ${bridge}`));
  ip(`address add ${gateway}/24 dev ${bridge}`);

  const hosts = Array.from({ length: count }, (_, index) => {
    const name = `${bridge}h${index}`;
    const address = `${subnet}.${index + 2}`;
    ip(`netns add ${name}`);
    cleanUps.push(() => ip(`netns delete ${name}`));
    ip(`link add ${name} up master ${bridge} type veth peer name eth0 netns ${name}`);
    for (const command of [`address add ${address}/24 dev eth0`, 'link set eth0 up', 'link set lo up'])
      ip(`-n ${name} ${command}`);
    // Off the bridge, packets vanish and neither end is told.
    const plug = (plugged: boolean) => ip(`link set ${name} ${plugged ? `master ${bridge}` : 'nomaster'}`);
    return { address, via: ['ip', 'netns', 'exec', name], plug };
  });

  return {
    hosts,
    /** The URL by which the hosts reach a server on this machine's loopback. */
    async expose(url: string): Promise<string> {
      const { port, host } = new URL(url);
      const server = createServer({ noDelay: true }, (near) => {
        pipeline(
          near,
          connect({ port: Number(port), host: '127.0.0.1', noDelay: true }),
          near,
          () => undefined,
        );
      }).listen(0, gateway);
      await once(server, 'listening');
      cleanUps.push(() => server.close());
      return url.replace(host, `${gateway}:${(server.address() as AddressInfo).port}`);
    },
    remove: () => cleanUps.reverse().forEach((cleanUp) => cleanUp()),
  };
}
