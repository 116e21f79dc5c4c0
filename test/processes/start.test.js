import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { project } from '../fixtures/project.js';
import { ownSystem } from '../fixtures/system.js';
import { fileOf, runNode } from './fixtures/os-processes.js';
import { Surveyor } from './fixtures/surveyor.js';

const PROGRAM = fileOf('programs/surveys.js');
const urlOf = (path) => pathToFileURL(fileOf(path)).href;
const SOURCE = `import(${JSON.stringify(urlOf('fixtures/surveyor.js'))}).then((module) => module.reportSurvey())`;
const WORKS = { isChild: true, losses: 0, send: 'undefined' };
const sockets = (count) => (process.platform === 'linux' ? count : undefined);

test.each([
  ['with -e', ['-e', SOURCE]],
  ['with --input-type, from standard input', ['--input-type=module'], { input: SOURCE }],
  ['under node --test', ['--test', PROGRAM]],
  ['under --watch', ['--watch', PROGRAM]],
  ['in a worker of node:cluster', [fileOf('programs/surveys-in-cluster.js')]],
  ['with a preloaded module that uses process.send', ['--import', urlOf('fixtures/preload-talks.mjs'), PROGRAM]],
])('a program that is started %s can have a child process', async (_, args, options) => {
  expect(await runNode(args, options).report()).toMatchObject(WORKS);
});

test('with --import tsx, a child process loads TypeScript', async () => {
  const { node } = project({
    'painter.ts': `import { Actor } from 'corecast';
      enum Colour { Red = 'red' }
      export class Painter extends Actor {
        static module = import.meta.url;
        paint(): [Colour, number] { return [Colour.Red, process.ppid]; }
      }`,
    'main.ts': `import { ActorSystem } from 'corecast';
      import { Painter } from './painter.js';
      const system = await ActorSystem.start({ config: { isolated: { type: 'PinnedDispatcher', isolation: 'process' } } });
      const [colour, ppid] = await system.spawn(Painter, { dispatcher: 'isolated' }).ask.paint();
      await system.terminate();
      console.log('REPORT', JSON.stringify([colour, ppid === process.pid]));`,
  });
  expect(await node(['--import', 'tsx', 'main.ts'])).toEqual(['red', true]);
});

test("a child has the program's arguments, options and directory, and neither has a socket with an address", async () => {
  const report = await runNode(['--max-old-space-size=200', PROGRAM, '--flag', 'two words']).report();
  expect(report).toMatchObject({ ...WORKS, args: ['--flag', 'two words'], cwd: process.cwd() });
  expect(report.heapLimitBytes).toBeLessThan(500 * 2 ** 20);
  expect([report.namedSockets, report.parentSockets]).toEqual([sockets(0), sockets(0)]);
});

describe("only the parent opens the inspector's port", () => {
  test.each([
    ['on the command line', ['--inspect=127.0.0.1:0'], {}],
    ['in NODE_OPTIONS', [], { NODE_OPTIONS: '--title "two words" --inspect=127.0.0.1:0' }],
  ])('when it is asked for %s', async (_, options, env) => {
    const { report, ended } = runNode([...options, PROGRAM], { env });
    const { namedSockets, parentSockets } = await report();
    expect([namedSockets, parentSockets]).toEqual([sockets(0), sockets(1)]);
    expect((await ended).stderr.match(/Debugger listening/g)).toHaveLength(1);
  });
});

test('a child has a copy of the environment as it was at its start', async () => {
  const { system } = await ownSystem('isolated { type = PinnedDispatcher, isolation = process }');
  onTestFinished(vi.unstubAllEnvs);
  vi.stubEnv('CORECAST_TEST_TURN', 'before');
  const surveyor = system.spawn(Surveyor, { dispatcher: 'isolated' });
  await system.ready(surveyor);
  vi.stubEnv('CORECAST_TEST_TURN', 'after');
  expect(await surveyor.ask.swapEnv('CORECAST_TEST_TURN', 'child')).toBe('before');
  expect(process.env.CORECAST_TEST_TURN).toBe('after');
});
