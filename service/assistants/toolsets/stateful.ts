import { z } from 'zod';
import { OffstageError } from '../../base/errors.js';
import { approvalField, defineToolset } from './toolset.js';

export const statefulToolset = defineToolset({
  entry: z.strictObject({ type: z.string(), ...approvalField }),
  open() {
    throw new OffstageError('unsupported_tool', 'Stateful tools are not available to assistants.');
  },
});
