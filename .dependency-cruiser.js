/** The layers of each package. A folder may import only the folders before it, types included, and no file beside them. */
const LAYERS = {
  wire: ['values', 'codec', 'msgpack', 'transport'],
  core: [
    'base',
    'config',
    'protocol',
    'api',
    'resilience',
    'loading',
    'mailbox',
    'dispatch',
    'messaging',
    'actor',
    'runtime',
    'extensions',
    'system',
    'node',
  ],
  persistence: ['store', 'journal', 'actors'],
  cluster: ['membership', 'transport', 'remoting', 'sharding'],
  inspector: ['stats', 'view', 'findings', 'metrics', 'server'],
};

/** The other extensions that each one may import. */
const EXTENSIONS = {
  telemetry: [],
  receptionist: [],
  routing: ['receptionist'],
  tasks: [],
  remoting: [],
  entities: ['remoting'],
  recycling: ['telemetry', 'routing', 'entities'],
};

/** It holds the URL of the journal's entry file, and so has to lie beside that. */
const JOURNAL_MODULE = '^packages/persistence/src/journal-module\\.ts$';

function onlyImports(root, folder, allowed) {
  return {
    name: `layers-${folder}`,
    severity: 'error',
    from: { path: `^${root}/${folder}/` },
    to: { path: `^${root}/`, pathNot: [`^${root}/(${[folder, ...allowed].join('|')})/`, JOURNAL_MODULE] },
  };
}

export default {
  forbidden: [
    ...Object.entries(LAYERS).flatMap(([name, folders]) => [
      ...folders.map((folder, index) => onlyImports(`packages/${name}/src`, folder, folders.slice(0, index))),
      {
        name: 'folder-without-a-layer',
        severity: 'error',
        from: {},
        to: { path: `^packages/${name}/src/(?!(${folders.join('|')})/)[^/]+/` },
      },
    ]),
    ...Object.entries(EXTENSIONS).map(([name, allowed]) => onlyImports('packages/core/src/extensions', name, allowed)),
  ],
  options: { parser: 'swc', includeOnly: '^packages/[^/]+/src/' },
};
