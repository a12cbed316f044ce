// Type-checks the console's own files. Plain tsc would also check the service files that they take types from,
// against a browser's library, whose fetch is not Node's.
import { resolve } from 'node:path';
import ts from 'typescript';

const folder = resolve('service/console');
const { config } = ts.readConfigFile(`${folder}/tsconfig.json`, ts.sys.readFile);
const { fileNames, options, errors } = ts.parseJsonConfigFileContent(config, ts.sys, folder);
const program = ts.createProgram(fileNames, options);
const faults = fileNames
  .map((name) => program.getSourceFile(name))
  .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)])
  .concat(errors, program.getOptionsDiagnostics());

process.stderr.write(ts.formatDiagnostics(faults, ts.createCompilerHost(options)));
process.exitCode = faults.length > 0 ? 1 : 0;
