import { expect, test } from '@jest/globals';
import { app, enter, field, page, photograph, press, sees } from './browser.js';

export function signInSuite() {
  test('the page needs no key, and is served under a strict policy', async () => {
    const response = await fetch(app.url);
    expect(response.status).toBe(200);
    const policy = response.headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'; script-src 'self';");
    expect(policy).not.toContain('unsafe');
    expect((await app.request('GET', '/assets/missing.js')).status).toBe(404);
  });

  test('a wrong key is refused, the right one lasts through a reload, and signing out forgets it', async () => {
    await page.goto(app.url);
    await enter('API key', 'wrong');
    await sees('The API key is wrong');
    await photograph('sign-in');
    await enter('API key', ` ${app.key} `);
    await page.getByRole('heading', { name: 'Jobs' }).waitFor();
    await page.reload();
    await page.getByRole('link', { name: 'Usage' }).press('Enter');
    await page.getByRole('heading', { name: 'Usage' }).waitFor();
    await press('Sign out');
    await field('API key').waitFor();
    expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain(app.key);
  });
}
