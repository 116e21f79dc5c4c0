import { describe, expect, test } from 'vitest';
import { listen, ownSystem } from '../fixtures/system.js';
import { Crasher } from './fixtures/crasher.js';
import { createFifo, fileOf, ISOLATED, runNode, stateOf, until, whenEnded } from './fixtures/os-processes.js';

const PROGRAM = fileOf('programs/holds-child.js');

/** Resolves once the program's child is in that state. */
async function programWithChild(state) {
  const args = {
    idle: [],
    frozen: [],
    looping: ['loop'],
    writing: ['flood'],
    'in native code': ['readSync', createFifo()],
  }[state];
  const program = runNode([PROGRAM, ...args]);
  const pids = await program.report();
  if (args.length > 0) await program.printed(/logged before/);
  if (state === 'frozen') process.kill(pids[0], 'SIGSTOP');
  return { ...program, pids };
}

describe('a child and what it has started end', () => {
  test.each(['looping', 'writing', 'in native code'])('when the parent is killed while it is %s', async (state) => {
    const { child, pids, ended } = await programWithChild(state);
    child.kill('SIGKILL');
    await whenEnded(...pids);
    expect((await ended).stderr).toMatch(/^(warned before \w+\n)?$/);
  });

  test('when the parent is killed while it boots', async () => {
    const { child, report, ended } = runNode(['--require', fileOf('fixtures/preload-waits.cjs'), PROGRAM]);
    const pid = await report();
    child.kill('SIGKILL');
    await whenEnded(pid);
    expect((await ended).stderr).toBe('');
  });

  test.each(['in native code', 'frozen'])('when the parent calls process.exit() while it is %s', async (state) => {
    const { child, pids, ended } = await programWithChild(state);
    child.kill('SIGALRM');
    await whenEnded(...pids);
    expect((await ended).code).toBe(5);
  });

  test.each(['in native code', 'frozen'])('at the deadline of terminate() while it is %s', async (state) => {
    const { child, pids, ended } = await programWithChild(state);
    child.kill('SIGUSR2');
    await whenEnded(...pids);
    expect(await ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/terminated\n$/) });
  });
});

test.each([
  ['Ctrl-C', (parent) => process.kill(-parent, 'SIGINT')],
  ['SIGTERM to every process', (parent, child) => [child, parent].map((pid) => process.kill(pid, 'SIGTERM'))],
])('%s gives one orderly shutdown', async (_, signal) => {
  const { child, pids, ended } = await programWithChild('idle');
  signal(child.pid, pids[0]);
  await whenEnded(...pids);
  const { code, stdout, stderr } = await ended;
  expect([code, stderr]).toEqual([0, '']);
  expect(
    stdout
      .split('\n')
      .slice(1)
      .filter((line) => !line.includes('SIG')),
  ).toEqual(['/user/crasher has stopped', 'terminated', '']);
  expect(stdout).not.toContain('Thread isolated-1');
});

describe('a process is ended and reaped', () => {
  async function start(config) {
    const { system } = await ownSystem(config);
    const crasher = system.spawn(Crasher, { dispatcher: 'isolated' });
    const [pid, started] = await Promise.all([crasher.ask.pid(), crasher.ask.startProcess()]);
    return { system, crasher, pid, started, losses: listen(system, 'threadLost') };
  }

  test.each([
    ['with its pinned actor', 'isolated { type = PinnedDispatcher, isolation = process }'],
    ['after idle-timeout', `${ISOLATED} isolated.idle-timeout = 50ms`],
  ])('%s, and the next actor gets another', async (_, config) => {
    const { system, crasher, pid, started, losses } = await start(config);
    await system.stop(crasher);
    await until(() => stateOf(pid) === undefined);
    await whenEnded(started);
    expect(await system.spawn(Crasher, { dispatcher: 'isolated' }).ask.pid()).not.toBe(pid);
    expect(losses.items).toEqual([]);
  });

  test('before terminate() resolves, and no listener stays', async () => {
    const listeners = () => process.listeners('exit').map(({ name }) => name);
    const { system, pid, started } = await start(ISOLATED);
    expect(listeners()).toContain('killLiving');
    await system.terminate();
    expect(stateOf(pid)).toBeUndefined();
    expect(listeners()).not.toContain('killLiving');
    await whenEnded(started);
  });

  test('when it crashes, and so is what it has started', async () => {
    const { crasher, started } = await start(ISOLATED);
    crasher.tell.kill();
    await whenEnded(started);
  });
});
