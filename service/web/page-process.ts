import { serveParent } from '../documents/child.js';
import { extract, passagesOf } from './extract.js';

const reader = { extract, passagesOf };
export type PageReader = typeof reader;

serveParent(reader);
