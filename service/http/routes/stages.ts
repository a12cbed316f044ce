import { positionOf } from '../../stages/position.js';
import type { Route } from '../route.js';
import type { Services } from '../services.js';
import { sessionRoutes } from './sessions.js';

export function stageRoutes({ stages, jobs }: Services): Route[] {
  return sessionRoutes({
    owner: 'tool',
    tag: 'Tools',
    store: stages.sessions,
    jobs,
    present: (session) => ({ ...positionOf(session) }),
  });
}
