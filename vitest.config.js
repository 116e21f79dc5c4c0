import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['packages/*/test/**/*.test.{js,ts}', 'test/**/*.test.{js,ts}'],
    exclude: ['test/install/**', 'test/services/**'],
    // Node loads the built packages itself, as it does for a user who installed them.
    server: { deps: { external: [/packages\/[^/]+\/dist\//] } },
    // A guard against hangs, far above what any test needs on a loaded machine.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
