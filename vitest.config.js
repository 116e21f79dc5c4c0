import { defineConfig } from 'vitest/config';

/** What it takes to run these files again over child processes, as test/fixtures/isolation.js describes. */
export function inProcesses(files) {
  return { include: files.map((each) => `test/${each}.test.js`), setupFiles: ['test/fixtures/isolate.js'] };
}

/** The quick ones. `npm run test:processes` has them all. */
const AGAIN_IN_PROCESSES = ['actors/{delivery,events}', 'routers/pools', 'supervision/grid', 'values/values'];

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
      { extends: true, test: { name: 'processes', ...inProcesses(AGAIN_IN_PROCESSES) } },
    ],
  },
});
