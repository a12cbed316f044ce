import { expect, test } from '@jest/globals';
import { newInstallation } from '../support/installation.js';

// As Docker's default profile does: unshare, and clone with CLONE_NEWUSER, get EPERM, and clone3 gets ENOSYS.
const FILTER = `
import ctypes, os, platform, struct, sys
unshare, clone = {"x86_64": (272, 56), "aarch64": (97, 220)}[platform.machine()]
rules = [(0x20, 0, 0, 0), (0x15, 5, 0, unshare), (0x15, 5, 0, 435), (0x15, 0, 2, clone), (0x20, 0, 0, 16),
         (0x45, 1, 0, 0x10000000), (6, 0, 0, 0x7FFF0000), (6, 0, 0, 0x50001), (6, 0, 0, 0x50026)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])`;

test('under a filter that blocks user namespaces, Python runs confined by Landlock', async () => {
  const site = await newInstallation();
  try {
    const app = await site.spawn(['serve', '--queues', 'code'], {}, ['python3', '-c', FILTER]);
    expect((await app.run('python.exec', { code: '6 * 7' })).output.result).toBe(42);
    expect((await app.ok('GET', '/v1/workers')).data[0].isolation).toBe('landlock');
    const variables = { path: `${site.home}/config.toml` };
    const { error } = await app.run('python.exec', { code: 'open(path).read()', variables });
    expect(error.message).toContain('PermissionError');
  } finally {
    await site.close();
  }
});
