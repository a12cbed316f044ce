import type { Socket } from 'node:net';
import type { RequestInit, Response } from 'undici';

/**
 * Who chose an address. An API key's `caller` may reach private addresses, since n8n lives there. A `model`, and
 * the code it writes, may reach public ones and the operator's allow list. Nobody may reach link-local addresses.
 */
export type Trust = 'caller' | 'model';

/** Outbound connections, checked at connect time, so redirects and DNS tricks are covered. Honours HTTPS_PROXY and NO_PROXY. */
export interface Guard {
  /** Rejects with `address_refused` or `connection_failed`. */
  fetch(trust: Trust, url: string | URL, init?: RequestInit): Promise<Response>;
  /** A checked TCP connection, for tunnels. */
  connect(trust: Trust, host: string, port: number, signal?: AbortSignal): Promise<Socket>;
  close(): Promise<void>;
}
