import { OffstageError } from '../../service/base/errors.js';
import { scriptKindsFor } from './script-operations.js';

export const scriptKinds = scriptKindsFor(OffstageError);
