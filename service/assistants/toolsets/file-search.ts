import { z } from 'zod';
import { OffstageError } from '../../base/errors.js';
import { approvalField, defineToolset } from './toolset.js';

export const fileSearchToolset = defineToolset({
  entry: z.strictObject({ type: z.literal('file_search'), ...approvalField }),
  open() {
    throw new OffstageError('unsupported_tool', 'Searches of files are not available to assistants.');
  },
});
