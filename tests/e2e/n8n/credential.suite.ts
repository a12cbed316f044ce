import { expect, test } from '@jest/globals';
import { freePort } from '../../support/redis-server.js';
import { app, n8n, python } from './world.js';

export function credentialSuite() {
  async function check(data: object) {
    const { offstageApi } = await n8n.credential('offstageApi', data);
    return n8n.rest('POST', 'credentials/test', {
      credentials: { ...offstageApi, type: 'offstageApi', data },
    });
  }

  test('its test passes with the key, also as people paste it, and fails with another', async () => {
    expect(await check({ baseUrl: `${app.url}/v1/ `, apiKey: `${app.key}\n` })).toMatchObject({
      status: 'OK',
    });
    expect(await check({ baseUrl: app.url, apiKey: 'wrong' })).toMatchObject({
      status: 'Error',
      message: expect.stringContaining('refused the API key'),
    });
  });

  test('a node says which part of the credential to mend, and stores no key', async () => {
    const nowhere = `http://127.0.0.1:${await freePort()}`;
    const withCredential = async (name: string, baseUrl: string, apiKey: string) =>
      python(
        { code: '1' },
        {
          name,
          onError: 'continueRegularOutput',
          credentials: await n8n.credential('offstageApi', { baseUrl, apiKey }),
        },
      );
    const run = await n8n.run([
      await withCredential('Key', app.url, 'wrong'),
      await withCredential('Address', nowhere, app.key),
    ]);
    expect(run.json('Key')).toMatchObject([{ details: { code: 'unauthorized' } }]);
    expect(run.json('Address')).toMatchObject([
      { error: expect.stringContaining(nowhere), details: { hint: expect.stringContaining('Base URL') } },
    ]);
    expect(JSON.stringify(run.runData)).not.toContain(app.key);
  });
}
