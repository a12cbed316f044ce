import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { freePort } from '../support/redis-server.js';
import { until } from '../support/until.js';
import { cache, downloadModel, installProgram } from './install.js';

export const MODEL = 'smollm2';
export const CONTEXT_TOKENS = 1024;

const BUILD = process.platform === 'linux' ? '=cpu*' : '';
const START_MS = 300_000;

function beside(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}

async function serve(
  command: string[],
  env: NodeJS.ProcessEnv,
  healthUrl: string,
): Promise<() => Promise<unknown>> {
  const child = spawn('nice', command, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  const stop = () => (child.kill(), exited);
  let log = '';
  child.stderr.on('data', (text) => (log = (log + text).slice(-4000)));
  await until(async () => {
    if (child.exitCode !== null || child.signalCode !== null) throw new Error(`${command[0]} ended:\n${log}`);
    return (await fetch(healthUrl).catch(() => undefined))?.ok;
  }, START_MS).catch(async (error) => {
    await stop();
    throw error;
  });
  return stop;
}

/** Starts Ollama and llama.cpp on one model. Whatever has started is in `stoppers`, even if this throws. */
export async function startServers(stoppers: (() => Promise<unknown>)[]) {
  const ollama = installProgram('ollama', `ollama=0.24.0${BUILD}`);
  const llamaServer = installProgram('llama-server', `llama.cpp=9222${BUILD}`);
  const weights = await downloadModel();

  const ollamaUrl = `http://127.0.0.1:${await freePort()}`;
  const env = {
    ...process.env,
    HOME: cache,
    OLLAMA_HOST: ollamaUrl,
    OLLAMA_MODELS: join(cache, 'ollama-models'),
    OLLAMA_NO_CLOUD: '1',
  };
  stoppers.push(await serve([ollama, 'serve'], env, ollamaUrl));
  const run = async (...args: string[]) => (await promisify(execFile)(ollama, args, { env })).stdout;
  const ggufOf = async (name: string) => /^FROM (\/.+)$/m.exec(await run('show', name, '--modelfile'))?.[1];
  async function create(name: string, modelfile: string) {
    writeFileSync(join(cache, 'Modelfile'), modelfile);
    await run('create', name, '--file', join(cache, 'Modelfile'));
  }
  // Ollama turns the weights into a GGUF file, which llama.cpp reads too.
  await ggufOf('converted').catch(() => create('converted', `FROM ${weights}`));
  await create(
    MODEL,
    `FROM converted\nTEMPLATE """${readFileSync(beside('chat-template.gotmpl'), 'utf8')}"""`,
  );

  // conda-forge's llama.cpp is built for any CPU, and is slow on 16-bit weights.
  const quantized = join(cache, `${MODEL}-q8.gguf`);
  if (!existsSync(quantized)) {
    const quantize = join(dirname(llamaServer), 'llama-quantize');
    await promisify(execFile)(quantize, [
      String(await ggufOf('converted')),
      `${quantized}.part`,
      'Q8_0',
      '1',
    ]);
    renameSync(`${quantized}.part`, quantized);
  }

  const port = await freePort();
  const options = {
    model: quantized,
    alias: MODEL,
    'chat-template-file': beside('chat-template.jinja'),
    'ctx-size': CONTEXT_TOKENS,
    parallel: 1,
    threads: 1,
    port,
  };
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const llamaUrl = `http://127.0.0.1:${port}`;
  stoppers.push(await serve([llamaServer, '--jinja', ...flags], process.env, `${llamaUrl}/health`));
  return { ollamaUrl, llamaUrl };
}
