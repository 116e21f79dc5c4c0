import { beforeAll, expect, test } from 'vitest';
import { nodeOf } from './nodes.js';
import { createProject, locked } from './project.js';

let project;

beforeAll(async () => {
  project = await createProject('jest', {
    files: new URL('jest', import.meta.url),
    manifest: { type: 'commonjs' },
    packages: {
      '@types/jest': '30.0.0',
      jest: '30.5.2',
      'ts-jest': '29.4.16',
      // ts-jest needs the compiler's API, which version 7 does not have.
      typescript: '5.9.3',
      ...locked('@types/node', 'tsx'),
    },
  });
});

/** In one process, which then ends only if nothing is left open. */
async function expectToPass(args, env) {
  const { stdout, stderr } = await project.run('jest', ['--json', '--runInBand', ...args], { env });
  expect(JSON.parse(stdout)).toMatchObject({ numPassedTestSuites: 2, numPendingTests: 0, openHandles: [] });
  expect(stderr).not.toMatch(/did not exit|torn down|Warning/);
}

test('Jest runs the test kit and real threads, and finds no open handle', () => expectToPass(['--detectOpenHandles']));

test('it does so on Node 26', () => expectToPass([], nodeOf(26).env));

test('it does so with fake timers from before corecast is loaded', () =>
  expectToPass(['--config', JSON.stringify({ preset: 'ts-jest', fakeTimers: { enableGlobally: true } })]));
