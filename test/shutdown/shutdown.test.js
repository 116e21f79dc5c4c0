import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ActorStoppedError } from 'corecast';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DeliveryActor } from '../fixtures/actors/delivery.js';
import { ResourceUser } from '../fixtures/actors/resources.js';
import { StopRecorder, ThreadActor } from '../fixtures/actors/threads.js';
import { listen, ownSystem, PAIRS, PLACES, rejectionOf, runProgram, thrownBy } from '../fixtures/system.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';

const PHASES = [
  'before-service-unbind',
  'service-unbind',
  'service-requests-done',
  'service-stop',
  'before-cluster-shutdown',
  'cluster-sharding-shutdown-region',
  'cluster-leave',
  'cluster-exiting',
  'cluster-exiting-done',
  'cluster-shutdown',
  'before-actor-system-terminate',
  'actor-system-terminate',
];

const warnings = (logs) => logs.items.filter(({ level }) => level !== 'info').map(({ message }) => message);

describe('the phases', () => {
  test("run in Akka's order, once however often terminate is called", async () => {
    const { system } = await ownSystem();
    const ran = [];
    for (const phase of PHASES.toReversed()) {
      system.onShutdown(phase, async () => {
        void system.terminate();
        await new Promise(setImmediate);
        ran.push(phase);
      });
    }
    await Promise.all([system.terminate(), system.terminate(), system[Symbol.asyncDispose](), system.whenTerminated]);
    await system.terminate();
    expect(ran).toEqual(PHASES);
  });

  test('run their own tasks together', async () => {
    const { system, logs } = await ownSystem();
    const timeline = createTimeline();
    system.onShutdown('service-stop', () => until(timeline, 'second task'));
    system.onShutdown('service-stop', () => note(timeline, 'second task'));
    await system.terminate();
    expect([notes(timeline), warnings(logs)]).toEqual([['second task'], []]);
  });

  test('go on past a task that throws or hangs, and leave time to stop the actors', async () => {
    const { system, logs } = await ownSystem();
    const timeline = createTimeline();
    system.spawn(StopRecorder, { dispatcher: 'main', args: [timeline, 'tenant'] });
    system.onShutdown('service-unbind', () => Promise.reject(new Error('broken task')));
    system.onShutdown('service-requests-done', () => new Promise(() => {}));
    system.onShutdown('service-stop', () => note(timeline, 'later task'));
    await system.terminate({ timeout: 1000 });
    expect(notes(timeline)).toEqual(['later task', 'tenant stopped']);
    expect(warnings(logs)).toEqual([
      'A shutdown task threw in service-unbind: broken task',
      expect.stringContaining('not finished in service-requests-done'),
    ]);
  });

  test('take a task until they begin, and let one be removed', async () => {
    const { system } = await ownSystem();
    const ran = [];
    system.onShutdown('service-stop', () => ran.push('removed'))();
    system.onShutdown('service-unbind', () => {
      system.onShutdown('service-stop', () => ran.push('added late'));
      ran.push(thrownBy(() => system.onShutdown('service-unbind', () => {})).code);
    });
    expect(() => system.onShutdown('unbind', () => {})).toThrow('the phases are before-service-unbind');
    await expect(system.terminate({ timeout: -1 })).rejects.toThrow(RangeError);
    await system.terminate();
    expect(ran).toEqual(['ACTOR_STOPPED', 'added late']);
  });
});

describe.each(PLACES)('an actor $place', ({ dispatcher }) => {
  test('works on through the phases, stops before the last, and has the log of its postStop written', async () => {
    const { system, logs } = await ownSystem();
    const timeline = createTimeline();
    const actor = system.spawn(StopRecorder, { dispatcher, args: [timeline, 'tenant'] });
    system.onShutdown('service-requests-done', () => actor.ask.note(timeline, 'asked'));
    system.onShutdown('before-actor-system-terminate', () => actor.tell.note(timeline, 'told'));
    system.onShutdown('actor-system-terminate', () => note(timeline, 'last phase'));
    await system.terminate();
    expect(notes(timeline)).toEqual(['asked', 'told', 'tenant stopped', 'last phase']);
    expect(logs.items).toMatchObject([{ message: 'tenant is stopping' }]);
  });

  test('handles every tell sent just before terminate, even if it has yet to start', async () => {
    const { system } = await ownSystem('corecast.wire.ring-size = 1KiB');
    const [actor, timeline] = [system.spawn(ThreadActor, { dispatcher }), createTimeline()];
    for (let number = 0; number < 2000; number++) actor.tell.add(number);
    actor.tell.note(timeline, 'last');
    await system.terminate();
    expect(notes(timeline)).toEqual(['last']);
  });

  test('has its open asks rejected, and its ref makes dead letters afterwards', async () => {
    const { system } = await ownSystem();
    const [actor, deadLetters] = [system.spawn(DeliveryActor, { dispatcher }), listen(system, 'deadLetter')];
    const open = rejectionOf(actor.with({ timeout: Infinity }).ask.detach(createTimeline()));
    await system.terminate();
    expect(await open).toBeInstanceOf(ActorStoppedError);
    await expect(actor.ask.echo(1)).rejects.toThrow(ActorStoppedError);
    actor.tell.echo(2);
    expect(await deadLetters.first(2)).toMatchObject([{ args: [1] }, { args: [2] }]);
    await expect(system.stop(actor)).resolves.toBeUndefined();
    expect(() => system.spawn(DeliveryActor, { dispatcher })).toThrow(ActorStoppedError);
  });

  test('that never goes idle is stopped all the same', async () => {
    const { system, logs } = await ownSystem();
    const timeline = createTimeline();
    await system.spawn(StopRecorder, { dispatcher, args: [timeline, 'tenant'] }).ask.startChurning();
    await system.terminate({ timeout: 2000 });
    expect(notes(timeline)).toEqual(['tenant stopped']);
    expect(warnings(logs)).toEqual(['The actors are still busy, and are stopped all the same']);
  });
});

test.each(PAIRS)('two actors $pair finish their exchange first', async ({ first, second }) => {
  const { system } = await ownSystem();
  const [one, other] = [first, second].map((dispatcher) => system.spawn(ThreadActor, { dispatcher }));
  const timeline = createTimeline();
  one.tell.bounce(other, 50, timeline);
  await system.terminate();
  expect(notes(timeline)).toEqual(['last hop']);
});

test('a thread that dies during the shutdown does not hold it up', async () => {
  const { system, logs } = await ownSystem();
  const actor = system.spawn(ThreadActor, { dispatcher: 'left' });
  await system.ready(actor);
  actor.tell.exit();
  await system.terminate();
  expect(warnings(logs)).toEqual([expect.stringContaining('exited with code 3'), expect.stringContaining('failed')]);
});

test('with a thread stuck in a native call, terminate names it and ends all else in good order', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'corecast-'));
  const fifo = join(folder, 'fifo');
  execFileSync('mkfifo', [fifo]);
  const { system, logs } = await ownSystem('app.url = "db://real"');
  const [stuck, timeline] = [system.spawn(ThreadActor, { name: 'stuck', dispatcher: 'left' }), createTimeline()];
  for (const dispatcher of ['main', 'right'])
    await system.spawn(ResourceUser, { dispatcher }).ask.trace(timeline, dispatcher);

  const asked = rejectionOf(stuck.ask.readSync(fifo));
  // This opens once the actor has opened the FIFO, whose read then blocks until this is closed.
  const writer = await open(fifo, 'w');
  onTestFinished(() => writer.close().then(() => rmSync(folder, { recursive: true })));
  await system.terminate({ timeout: 3000 });

  expect(logs.items.filter(({ level }) => level === 'error')).toMatchObject([
    { message: 'Thread left-1 did not stop within 3000 ms, while in readSync() of /user/stuck' },
  ]);
  expect(await asked).toBeInstanceOf(ActorStoppedError);
  expect(notes(timeline).sort()).toEqual(['main disposed', 'main stopped', 'right disposed', 'right stopped']);
});

test('a failure that reaches the root ends the system, and rejects whenTerminated', async () => {
  const { system } = await ownSystem('corecast.actor.guardian-supervisor-strategy = escalate');
  const ran = [];
  system.onShutdown('service-stop', () => ran.push('task'));
  system.spawn(ThreadActor, { dispatcher: 'left' }).tell.fail(new Error('fatal'));
  await expect(system.whenTerminated).rejects.toThrow('fatal');
  expect(ran).toEqual(['task']);
});

describe('a process', () => {
  test("exits by itself after terminate, with its workers' output complete", async () => {
    const lines = Array.from({ length: 100 }, (_, line) => `line ${line}\n`).join('');
    expect(await runProgram('shutdown/programs/ends.js').ended).toMatchObject({
      code: 0,
      stdout: `${lines}terminated\n`,
      stderr: '',
    });
  });

  test('exits by itself even if a thread spins', async () => {
    const { code, stdout, stderr } = await runProgram('shutdown/programs/ends.js', 'with-a-spinning-thread').ended;
    expect([code, stdout.endsWith('terminated\n')]).toEqual([0, true]);
    expect(stderr).toMatch(/Thread pinned-1 did not stop within 1000 ms, while in loopForEver\(\)/);
  });

  test.each(['SIGTERM', 'SIGINT'])('is kept alive by its system, and terminates it on a hooked %s', async (signal) => {
    const { child, printed, ended } = runProgram('shutdown/programs/serves.js', 'SIGTERM', 'SIGINT');
    await printed('serving');
    child.kill(signal);
    expect(await ended).toMatchObject({
      code: 0,
      stdout: 'serving\nunbound\nterminated\n',
      stderr: expect.stringContaining('tenant is stopping'),
    });
  });

  async function signalled(holder, exit, signal = 'SIGTERM') {
    const program = runProgram('shutdown/programs/held-open.js', holder, exit);
    await program.printed('serving');
    program.child.kill(signal);
    return program;
  }

  test.each([
    ['SIGTERM', 143],
    ['SIGINT', 130],
  ])('that is still held open shutdown.timeout after %s exits with %i, and says why', async (signal, code) => {
    const { stderr, ...end } = await (await signalled('timer', 'default', signal)).ended;
    expect(end).toMatchObject({ code, stdout: 'serving\nterminated\nexit\n' });
    expect(stderr).toMatch(new RegExp(`still open 300 ms after ${signal}, and is ended .*Timeout`));
  });

  test('is ended by the signal itself if a thread is stuck in a native call', async () => {
    const { stderr, ...end } = await (await signalled('native-call', 'default')).ended;
    expect(end).toMatchObject({ signal: 'SIGTERM', stdout: 'serving\nterminated\nexit\n' });
    expect(stderr).toContain('a thread has not ended');
  });

  test('is left open with shutdown.exit = off', async () => {
    expect(await (await signalled('timer', 'off')).ended).toMatchObject({
      code: 0,
      stdout: 'serving\nterminated\nreleased\nexit\n',
    });
  });

  test('is ended as usual by a signal that the config does not name', async () => {
    const { child, printed, ended } = runProgram('shutdown/programs/serves.js');
    await printed('serving');
    child.kill('SIGTERM');
    expect(await ended).toMatchObject({ signal: 'SIGTERM', stdout: 'serving\n' });
  });

  test('has no listener added but for those signals, and none left afterwards', async () => {
    const listeners = () => process.eventNames().flatMap((name) => process.listeners(name).map(() => String(name)));
    const before = listeners();
    const { system } = await ownSystem('corecast.shutdown.signals = [SIGUSR2]');
    expect(listeners().sort()).toEqual([...before, 'SIGUSR2'].sort());
    await system.terminate();
    expect(listeners()).toEqual(before);
  });
});
