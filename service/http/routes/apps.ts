import { z } from 'zod';
import { appObject, pythonApp, type AppObject } from '../../aui/catalog.js';
import { render } from '../../aui/render.js';
import { pageOf, pageQuery, type Page } from '../../base/paging.js';
import { route, type Route } from '../route.js';
import type { Services } from '../services.js';
import { acteRoutes } from './acte.js';
import { sessionRoutes } from './sessions.js';

const tag = 'Apps';

const listQuery = pageQuery.omit({ before: true }).extend({
  limit: pageQuery.shape.limit.unwrap().default(100),
  order: z.enum(['asc', 'desc']).default('asc'),
});

export function appRoutes(services: Services): Route[] {
  const { aui, jobs } = services;
  return [
    route({
      method: 'get',
      path: '/v1/apps',
      tag,
      summary: 'List apps by name',
      query: listQuery,
      response: pageOf(appObject),
      async handle({ query: { limit, order, after } }): Promise<Page<AppObject>> {
        const all = await aui.apps.names();
        const rest = (order === 'asc' ? all : all.toReversed()).filter(
          (name) => after === undefined || (order === 'asc' ? name > after : name < after),
        );
        const data = await Promise.all(rest.slice(0, limit).map((name) => aui.apps.get(name)));
        const ends = { first_id: data[0]?.id ?? null, last_id: data.at(-1)?.id ?? null };
        return { object: 'list', data, ...ends, has_more: rest.length > limit };
      },
    }),
    route({
      method: 'put',
      path: '/v1/apps/:name',
      tag,
      summary: 'Check and save a Python app, given as JSON or YAML',
      reads: 'text',
      documentedBody: { mediaType: 'application/json', schema: pythonApp },
      response: appObject,
      handle: ({ params: { name }, req, caller, signal }) =>
        aui.save({ name, text: String(req.body ?? ''), caller, signal }),
    }),
    route({
      method: 'get',
      path: '/v1/apps/:name',
      tag,
      summary: 'Get an app',
      response: appObject,
      handle: ({ params }) => aui.apps.get(params.name),
    }),
    route({
      method: 'delete',
      path: '/v1/apps/:name',
      tag,
      summary: 'Delete an app. Sessions that have begun go on.',
      response: z.object({ id: z.string(), object: z.literal('app.deleted'), deleted: z.literal(true) }),
      async handle({ params }) {
        await aui.apps.remove(params.name);
        return { id: params.name, object: 'app.deleted', deleted: true };
      },
    }),
    ...sessionRoutes({
      owner: 'app',
      tag,
      store: aui.sessions,
      jobs,
      present: ({ state }) => ({ state: JSON.parse(state.data) as unknown, ...render(state.screen) }),
    }),
    ...acteRoutes(services),
  ];
}
