import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PACKAGES = ['onnxruntime', 'tokenizers>=0.20,<0.23', 'huggingface_hub', 'numpy'];

/** Installs a Python environment and the model into the cache folder, on first use, and serves the model. */
export async function startEmbeddingServer() {
  const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'offstage-bench');
  const python = join(cache, 'embedding/bin/python');
  if (!existsSync(python)) execFileSync('python3', ['-m', 'venv', join(cache, 'embedding')]);
  execFileSync(python, ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...PACKAGES]);
  const server = spawn(python, [fileURLToPath(new URL('embedding_server.py', import.meta.url))], {
    env: { HF_HUB_CACHE: join(cache, 'models'), ...process.env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const port = await new Promise((resolve, reject) => {
    server.stdout.once('data', (line) => resolve(Number(line)));
    server.once('exit', (code) => reject(new Error(`The embedding server exited with ${code}.`)));
  });
  return { url: `http://127.0.0.1:${port}/v1`, close: () => server.kill() };
}
