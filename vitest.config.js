import { defineConfig } from 'vitest/config';

/** The files with real threads whose tests run again over child processes, as test/fixtures/isolation.js describes. */
const AGAIN_IN_PROCESSES = [
  'actors/{async-context,delivery,events,fast-paths,lifecycle,logging,resources}',
  'calls/*',
  'entities/threads',
  'mailboxes/{memory,overload}',
  'observing/{chains,threads,tracing,tree}',
  'persistence/threads',
  'routers/{elastic-threads,functions,map,pools,priorities,threads}',
  'supervision/grid',
  'threads/{faults,idle-timeout,links,output}',
  'values/values',
];

export default defineConfig({
  test: {
    exclude: ['test/install/**', 'test/services/**'],
    // Node loads the built packages itself, as it does for a user who installed them.
    server: { deps: { external: [/packages\/[^/]+\/dist\//] } },
    // A guard against hangs, far above what any test needs on a loaded machine.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    projects: [
      {
        extends: true,
        test: { name: 'threads', include: ['packages/*/test/**/*.test.{js,ts}', 'test/**/*.test.{js,ts}'] },
      },
      {
        extends: true,
        test: {
          name: 'processes',
          include: AGAIN_IN_PROCESSES.map((files) => `test/${files}.test.js`),
          setupFiles: ['test/fixtures/isolate.js'],
        },
      },
    ],
  },
});
