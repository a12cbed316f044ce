import { z } from 'zod';
import type { Calling } from './attempt.js';
import type { Catalog, Provider } from './catalog.js';
import { Failure } from './failure.js';
import type { ProviderObject } from './provider-object.js';
import { toModelError } from './retry.js';
import { wireFor } from './wire/load.js';

const LIST_TIMEOUT_SECONDS = 5;

/** The models that the server itself lists, or why it does not. */
export async function askForModels(
  provider: Provider,
  { transport, mask }: Omit<Calling, 'takeTurn'>,
): Promise<{ names: string[]; error: ProviderObject['error'] }> {
  const wire = await wireFor(provider);
  try {
    const signal = AbortSignal.timeout(LIST_TIMEOUT_SECONDS * 1000);
    const list = await transport.exchange(provider, signal, async (fetch) =>
      z.array(z.string()).parse(await wire.listModels(provider, fetch)),
    );
    return { names: list, error: null };
  } catch (error) {
    const failure =
      error instanceof Failure
        ? error
        : new Failure(`did not list its models within ${LIST_TIMEOUT_SECONDS} s.`, {
            kind: 'passing',
            hint: 'Check that the server runs, and its address.',
          });
    return { names: [], error: toModelError(`The provider ${provider.name}`, failure, mask).toJSON() };
  }
}

export function listProviders(catalog: Catalog, calling: Calling): Promise<ProviderObject[]> {
  const chosen = catalog.defaultTarget();
  return Promise.all(
    catalog.providers.map(async (provider) => {
      const { names, error } = await askForModels(provider, calling);
      const default_model = chosen?.provider === provider.name ? chosen.model : null;
      const known = [...(default_model ? [default_model] : []), ...Object.keys(provider.models ?? {})];
      const models = [...new Set([...known, ...names.sort()])];
      return {
        id: provider.name,
        object: 'provider' as const,
        type: provider.type,
        models,
        default_model,
        error,
      };
    }),
  );
}
