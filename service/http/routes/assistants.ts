import { z } from 'zod';
import { assistant, assistantChanges, newAssistant } from '../../assistants/assistant.js';
import { role } from '../../assistants/role.js';
import { pageOf, pageQuery, type Page } from '../../base/paging.js';
import { route, type Route } from '../route.js';
import type { Services } from '../services.js';
import { deletion } from './shapes.js';
import { threadRoutes } from './threads.js';

const tag = 'Assistants';

function wholeList<Item extends { id: string }>(data: Item[]): Page<Item> {
  return {
    object: 'list',
    data,
    first_id: data[0]?.id ?? null,
    last_id: data.at(-1)?.id ?? null,
    has_more: false,
  };
}

export function assistantRoutes(services: Services): Route[] {
  const { store, roles } = services.assistants;
  return [
    route({
      method: 'post',
      path: '/v1/assistants',
      tag,
      summary: 'Create, copy or replace an assistant',
      body: newAssistant,
      response: assistant,
      handle: ({ body, caller }) => store.create(body, caller),
    }),
    route({
      method: 'get',
      path: '/v1/assistants',
      tag,
      summary: 'List assistants',
      query: pageQuery.extend({
        builtin: z
          .stringbool()
          .optional()
          .describe('Lists the built-in assistants instead, all on one page.'),
      }),
      response: pageOf(assistant),
      handle: async ({ query }) => (query.builtin ? wholeList(await store.builtins()) : store.list(query)),
    }),
    route({
      method: 'get',
      path: '/v1/assistants/:id',
      tag,
      summary: 'Get an assistant',
      response: assistant,
      handle: ({ params }) => store.get(params.id),
    }),
    route({
      method: 'post',
      path: '/v1/assistants/:id',
      tag,
      summary: 'Change an assistant',
      body: assistantChanges,
      response: assistant,
      handle: ({ params, body }) => store.update(params.id, body),
    }),
    route({
      method: 'delete',
      path: '/v1/assistants/:id',
      tag,
      summary: 'Delete an assistant',
      response: deletion,
      async handle({ params: { id } }) {
        await store.remove(id);
        return { id, object: 'assistant.deleted', deleted: true };
      },
    }),
    route({
      method: 'get',
      path: '/v1/roles',
      tag,
      summary: 'List the roles of the home folder',
      response: pageOf(role),
      handle: () => wholeList(roles.list().map((found) => ({ id: found.name ?? '', ...found }))),
    }),
    ...threadRoutes(services),
  ];
}
