// CRANFIELD_DIR holds documents.jsonl ({id, text}) and queries.jsonl ({text, relevant: [id]}).
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newInstallation } from '../support/installation.js';
import { startEmbeddingServer } from './knowledge/embedding-server.js';
import { load, TEXT_ONLY } from './knowledge/load.js';
import type { Row } from './measure.js';

function records(name: string): any[] {
  const folder = process.env.CRANFIELD_DIR;
  if (!folder) throw new Error('Set CRANFIELD_DIR to a folder with documents.jsonl and queries.jsonl.');
  return readFileSync(join(folder, name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const dcg = (gains: number[]) => sum(gains.slice(0, 10).map((gain, rank) => gain / Math.log2(rank + 2)));

export default async function (): Promise<Row[]> {
  const documents = records('documents.jsonl').filter(({ text }) => text.trim() !== '');
  const queries = records('queries.jsonl');
  const model = await startEmbeddingServer();
  const site = await newInstallation({
    settings: { providers: { openai: { base_url: model.url, api_key: 'none' } }, jobs: { lock_ms: 60_000 } },
  });
  try {
    const api = await site.spawn(['api']);
    await site.spawn(['worker', '--queues', 'tool']);
    const store = await load(
      api,
      documents.map(({ id, text }) => [`d${id}.txt`, text]),
    );
    if (store.file_counts.completed !== documents.length) throw new Error(JSON.stringify(store.file_counts));

    async function meanNdcg(options: object): Promise<number> {
      const scores = [];
      for (const { text, relevant } of queries) {
        const request = { query: text, max_num_results: 30, ...options };
        const { data } = await api.ok('POST', `/v1/vector_stores/${store.id}/search`, request);
        // A document counts once, at its best chunk.
        const ranked = new Set<number>(data.map(({ filename }: any) => parseInt(filename.slice(1))));
        scores.push(dcg([...ranked].map((id) => Number(relevant.includes(id)))) / dcg(relevant.map(() => 1)));
      }
      return sum(scores) / scores.length;
    }
    const text = await meanNdcg(TEXT_ONLY);
    const meaning = await meanNdcg({
      ranking_options: { hybrid_search: { embedding_weight: 1, text_weight: 0 } },
    });
    const hybrid = await meanNdcg({});
    const measure = `nDCG@10, ${queries.length} Cranfield queries`;
    return [
      {
        measure: `${measure}, text`,
        ours: text.toFixed(3),
        against: '',
        target: 'at least 0.38',
        met: text >= 0.38,
      },
      {
        measure: `${measure}, hybrid with all-MiniLM-L6-v2`,
        ours: hybrid.toFixed(3),
        against: `text ${text.toFixed(3)}; vectors ${meaning.toFixed(3)}`,
        target: '0.02 above text',
        met: hybrid >= text + 0.02,
      },
    ];
  } finally {
    await site.close();
    model.close();
  }
}
