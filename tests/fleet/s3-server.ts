import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { condaProgram } from '../../scripts/conda.js';
import { freePort } from '../support/redis-server.js';
import { until } from '../support/until.js';

const host = '127.0.0.1';
const PORTS = ['master.port', 'volume.port', 'filer.port', 's3.port'].flatMap((flag) => [
  flag,
  `${flag}.grpc`,
]);

/** A real SeaweedFS with one bucket. `settings` is the [files] table that uses it. */
export async function startS3() {
  const weed = condaProgram('seaweedfs', ['seaweedfs'], 'weed');
  const dir = mkdtempSync(join(tmpdir(), 'offstage-s3-'));
  const credentials = { accessKeyId: 'offstage', secretAccessKey: 'a-test-secret' };
  const login = { accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey };
  writeFileSync(
    join(dir, 's3.json'),
    JSON.stringify({ identities: [{ name: 'test', credentials: [login], actions: ['Admin'] }] }),
  );
  const ports: Record<string, number> = {};
  for (const flag of PORTS) ports[flag] = await freePort();
  const flags = {
    ...ports,
    dir,
    ip: host,
    'ip.bind': host,
    's3.config': join(dir, 's3.json'),
    's3.port.iceberg': 0,
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 64,
    'volume.max': 100,
  };
  const server = spawn(
    weed,
    ['server', '-s3', ...Object.entries(flags).map(([flag, value]) => `-${flag}=${value}`)],
    { cwd: dir, stdio: 'ignore' },
  );
  const exited = once(server, 'exit');
  async function stop() {
    server.kill('SIGKILL');
    await exited;
    rmSync(dir, { recursive: true, force: true });
  }

  const endpoint = `http://${host}:${ports['s3.port']}`;
  const client = new S3Client({
    endpoint,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials,
    maxAttempts: 1,
  });
  try {
    await until(
      () => client.send(new CreateBucketCommand({ Bucket: 'fleet' })).catch(() => undefined),
      120_000,
    );
    await until(() =>
      client.send(new PutObjectCommand({ Bucket: 'fleet', Key: 'ready', Body: 'x' })).catch(() => undefined),
    );
  } catch (error) {
    await stop();
    throw error;
  } finally {
    client.destroy();
  }
  const s3 = {
    endpoint,
    access_key_id: credentials.accessKeyId,
    secret_access_key: credentials.secretAccessKey,
  };
  return { settings: { url: 's3://fleet/offstage', s3 }, stop };
}
