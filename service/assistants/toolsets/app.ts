import { z } from 'zod';
import { OffstageError } from '../../base/errors.js';
import { approvalField, defineToolset } from './toolset.js';

export const appToolset = defineToolset({
  entry: z.strictObject({ type: z.literal('app'), app: z.string().min(1), ...approvalField }),
  open() {
    throw new OffstageError('unsupported_tool', 'Apps are not available to assistants.');
  },
});
