// The layers of service/, from the top. A folder imports only from itself and from the layers below it.
const LAYERS = [
  ['cli', 'console'],
  ['main.ts', 'plugin-api.ts'],
  ['http'],
  ['assistants', 'routines'],
  ['stages', 'aui', 'tools', 'python', 'knowledge'],
  ['handlers'],
  ['catalog', 'models', 'web'],
  ['sessions'],
  ['jobs'],
  ['sandbox', 'files', 'documents', 'keys'],
  ['base'],
];

const anyOf = (names) => `^service/(${names.map((name) => name.replace('.', '\\.')).join('|')})(/|$)`;

export default {
  forbidden: [
    ...LAYERS.flatMap((layer, index) =>
      layer.map((name) => ({
        name: `${name}-imports-downwards`,
        severity: 'error',
        from: { path: anyOf([name]) },
        to: { path: '^service/', pathNot: anyOf([name, ...LAYERS.slice(index + 1).flat()]) },
      })),
    ),
    {
      name: 'every-folder-has-a-layer',
      severity: 'error',
      from: { path: '^service/', pathNot: anyOf(LAYERS.flat()) },
      to: {},
    },
    {
      name: 'nodes-are-http-clients',
      severity: 'error',
      from: { path: '^(nodes|credentials)/' },
      to: { path: '^service/' },
    },
    {
      name: 'the-console-is-an-http-client',
      severity: 'error',
      from: { path: anyOf(['console']) },
      to: { path: '^service/', pathNot: anyOf(['console']), dependencyTypesNot: ['type-only'] },
    },
    {
      name: 'no-cycles-at-run-time',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only', 'dynamic-import'] } },
    },
    {
      name: 'the-service-needs-no-dev-dependency',
      severity: 'error',
      // The console is shipped built.
      from: { path: '^service/', pathNot: anyOf(['console']) },
      to: { dependencyTypes: ['npm-dev', 'npm-no-pkg'], dependencyTypesNot: ['type-only'] },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true, preserveSymlinks: true },
};
