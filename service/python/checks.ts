import type { Config } from '../base/config/schema.js';
import type { Finding } from '../base/finding.js';
import { findEnvironment } from './environment.js';

/** What `offstage doctor` says about Python. */
export async function checkPython(config: Config): Promise<Finding[]> {
  const { interpreter, managed, problem } = await findEnvironment(config);
  const subject = 'Python packages';
  if (problem === undefined)
    return [{ subject, status: 'ok', message: managed ? 'The managed environment' : interpreter }];
  const fix =
    'Mend the cause and start Offstage again, or set OFFSTAGE_PYTHON to an interpreter with pandas.';
  return [{ subject, status: 'warning', message: problem, fix }];
}
