import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const MINUTES = 60_000;

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: {
    // The folders below hold the projects' files, some of which are tests for other runners.
    include: ['test/install/*.test.js'],
    globalSetup: 'test/install/global-setup.js',
    // Much of a file's time goes to waiting for npm, so no core is kept free.
    maxWorkers: '100%',
    // A guard against hangs. An install may download packages and compile an addon.
    testTimeout: 10 * MINUTES,
    hookTimeout: 10 * MINUTES,
  },
});
