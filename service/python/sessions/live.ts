import { Masker } from '../../base/masking.js';
import type { Call, Job, RunSettings } from '../call.js';
import type { ExecOutput } from '../exec-schema.js';
import { secretsFor, type Outcome } from '../execution.js';
import type { Installed } from '../packages/local.js';
import type { PythonProcess } from '../process.js';
import type { Runtime } from '../runtime.js';
import type { SessionRecord, SessionRecords } from './records.js';
import { EMPTY_MANIFEST, LOST_MANIFEST, readManifest, restore, salvage } from './restore.js';
import { Saver } from './saver.js';
import type { Manifest } from './snapshots.js';

type Report = NonNullable<ExecOutput['session']>;

export interface Opening {
  record: SessionRecord;
  settings: RunSettings;
  packages: Installed | undefined;
  call: Call;
  job: Job;
}

/** A session's process on this worker, under one lease. */
export class LiveSession {
  private readonly saver: Saver;
  readonly record: SessionRecord;
  private readonly settings: RunSettings;
  private packages: Installed | undefined;

  private constructor(
    private readonly runtime: Runtime,
    private readonly records: SessionRecords,
    { record, settings, packages }: Opening,
    readonly python: PythonProcess,
    manifest: Manifest,
    /** What the next call is told about how the session came to be here. */
    private report: Report,
  ) {
    [this.record, this.settings, this.packages] = [record, settings, packages];
    this.saver = new Saver(runtime.platform, records, record, python, manifest);
  }

  private static async load(
    runtime: Runtime,
    opening: Opening,
    manifest: Manifest,
  ): Promise<{ python: PythonProcess; manifest: Manifest; lost: string[] }> {
    const { settings, packages, call, job } = opening;
    const python = await runtime.pool.take({ ...settings, packages, code: call.input.code, lasting: true });
    const kill = (): void => python.kill();
    job.signal.addEventListener('abort', kill);
    try {
      job.signal.throwIfAborted();
      const secrets = secretsFor(runtime.platform, settings);
      const masker = (python.stdout.masker = python.stderr.masker = new Masker(Object.values(secrets)));
      const lost =
        manifest.parts.length > 0 ? await restore(runtime.platform, python, manifest, secrets) : [];
      return { python, manifest, lost: masker.value([...manifest.lost, ...lost]) };
    } catch (error) {
      kill();
      job.signal.throwIfAborted();
      return await this.load(runtime, opening, await salvage(runtime.platform, manifest, error));
    } finally {
      job.signal.removeEventListener('abort', kill);
    }
  }

  /** Starts a process from the session's snapshot. Users' code is never run again to rebuild it. */
  static async open(runtime: Runtime, records: SessionRecords, opening: Opening): Promise<LiveSession> {
    const { record, call } = opening;
    const found =
      record.manifest === undefined ? EMPTY_MANIFEST : await readManifest(runtime.platform, record.manifest);
    const { python, manifest, lost } = await this.load(runtime, opening, found);
    const saved = manifest.parts.flatMap(({ kind, names }) => (kind === 'variables' ? names : []));
    const names = saved.filter((name) => !lost.includes(name));
    // This job's own earlier try was never answered, and is about to be made good.
    const answered = record.calls - (record.last_job === call.jobId ? 1 : 0);
    const report: Report = {
      id: record.id,
      state: answered > 0 ? 'restored' : 'new',
      lost: [...new Set([...lost, ...record.names.filter((name) => !names.includes(name))])].sort(),
      lost_calls: Math.max(answered - (found === LOST_MANIFEST ? 0 : record.saved_calls), 0),
    };
    Object.assign(record, { calls: record.saved_calls, names, last_job: '' });
    return new LiveSession(runtime, records, opening, python, manifest, report);
  }

  fits(settings: RunSettings, packages: Installed | undefined): boolean {
    const describe = ({ network, memory_mb, secrets }: RunSettings, set?: Installed): string =>
      JSON.stringify([network, memory_mb, secrets, set?.folder]);
    return this.python.alive && describe(settings, packages) === describe(this.settings, this.packages);
  }

  /** Gives nothing if the lease was lost meanwhile: the call then does not count. */
  async run(call: Call, job: Job): Promise<Outcome | undefined> {
    const { python, settings, record } = this;
    this.saver.beforeCall();
    try {
      const execution = { python, call, job, settings, number: record.calls + 1 };
      const { output, error, names } = await this.runtime.execute(execution, (set) => (this.packages = set));
      // The job will run again elsewhere, and must then learn what was lost.
      if (error?.code === 'shutting_down') python.kill();
      else {
        if (names) Object.assign(record, { calls: record.calls + 1, names, last_job: call.jobId });
        const { calls, names: kept, last_job = '' } = record;
        if (!(await this.records.update(record, { settings, calls, names: kept, last_job })))
          return undefined;
      }
      const session = this.report;
      this.report = { id: record.id, state: 'live', lost: [], lost_calls: 0 };
      return { output: { ...output, session }, error };
    } finally {
      this.saver.afterCall();
    }
  }

  async close({ save }: { save: boolean }): Promise<void> {
    if (!save) this.python.kill();
    await this.saver.flush();
    this.python.kill();
  }
}
