import { serveParent } from './child.js';
import { chunksOf } from './chunks.js';
import type { Chunk, ChunkSize, Source } from './document.js';
import { readDocument } from './formats/index.js';

const reader = {
  async chunk(input: {
    source: Source;
    size: ChunkSize;
  }): Promise<{ text: string; chunks: Chunk[]; warning?: string }> {
    const { sections, warning } = await readDocument(input.source);
    const text = sections.map((section) => section.text.trimEnd()).join('\n\n');
    return { text, chunks: sections.flatMap((section) => chunksOf(section, input.size)), warning };
  },
};
export type DocumentReader = typeof reader;

serveParent(reader);
