import { timingSafeEqual } from 'node:crypto';
import { OffstageError } from '../base/errors.js';
import { sha256 } from '../base/ids.js';

/** Gives the name of the key in an Authorization header, or throws a 401. */
export type Authenticate = (header: string | undefined) => string;

export function authenticator(apiKey: string): Authenticate {
  // Hashes have one length, which the constant-time comparison needs.
  const expected = Buffer.from(sha256(apiKey));
  return (header) => {
    const given = /^Bearer\s+(.+)$/i.exec(header ?? '')?.[1];
    if (given !== undefined && timingSafeEqual(Buffer.from(sha256(given.trim())), expected)) return 'default';
    throw new OffstageError(
      'invalid_api_key',
      given === undefined ? 'The request has no API key.' : 'The API key is wrong.',
      {
        status: 401,
        hint: 'Send the header "Authorization: Bearer KEY". `offstage serve` prints where the key is when it starts.',
      },
    );
  };
}
