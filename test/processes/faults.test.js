import { ActorInitError, ThreadLostError } from 'corecast';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { Collector, listen, ownSystem, rejectionOf } from '../fixtures/system.js';
import { Crasher, CrashesAfterAwait, CrashesInConstructor, SlowToStart } from './fixtures/crasher.js';
import { CrashesOnImport } from './fixtures/crashes-on-import.js';
import { fileOf, ISOLATED, runNode, stateOf, until, useScratchDirectory } from './fixtures/os-processes.js';

useScratchDirectory();

const CONFIG = `${ISOLATED} corecast.thread-restart-backoff { min = 1ms, max = 1ms }\n`;
const spawnIn = (system, type = Crasher, args = []) => system.spawn(type, { dispatcher: 'isolated', args });

describe('a process that dies', () => {
  test.each([
    ['segfault', { signal: 'SIGSEGV' }, false],
    ['abort', { signal: 'SIGABRT' }, true],
    ['exit', { exitCode: 3 }, true],
    ['kill', { signal: 'SIGKILL' }, false],
  ])('in %s() is a lost thread with %j, and its neighbours go on', async (method, status, isHandlerKnown) => {
    const { system } = await ownSystem(`${CONFIG} other = \${isolated}`);
    const [killer, bystander] = [spawnIn(system), spawnIn(system)];
    const neighbour = system.spawn(Crasher, { dispatcher: 'other' });
    const [losses, failures] = [listen(system, 'threadLost'), listen(system, 'failure')];
    await Promise.all([neighbour.ask.add('kept'), bystander.ask.add('lost')]);
    const held = rejectionOf(bystander.ask.hold());
    const pid = await killer.ask.pid();

    const errors = [await neighbour.ask.relay(killer, method), await held, (await losses.find()).error];
    for (const error of errors) {
      expect(error).toBeInstanceOf(ThreadLostError);
      expect({ signal: error.signal, exitCode: error.exitCode }).toEqual(status);
    }
    expect(stateOf(pid)).toBeUndefined();
    expect(await Promise.all([bystander.ask.items(), neighbour.ask.items()])).toEqual([[], ['kept']]);
    expect(await killer.ask.pid()).not.toBe(pid);
    const handlers = isHandlerKnown ? [{ actor: killer.path, method }] : [];
    expect(losses.items).toMatchObject([{ thread: 'isolated-1', reason: 'exit', handlers }]);
    expect(failures.items).toMatchObject([killer, bystander].map((actor) => ({ actor, error: status })));
  });

  test.each([
    ['segfault', '', /SIGSEGV/],
    // V8 itself ends the process, with a signal that depends on its version and the platform.
    ['allocateArray', 'resource-limits.max-old-generation-size = 32MiB', /SIG(ABRT|TRAP|ILL)/],
  ])('in %s() has first printed and logged all that came before', async (method, config, signal) => {
    const program = runNode([fileOf('programs/crashes.js'), method, config]);
    const { code, stdout, stderr } = await program.ended;
    expect(await program.report()).toMatchObject({
      code: 'THREAD_LOST',
      signal: expect.stringMatching(signal),
      isBack: true,
    });
    expect(stdout).toMatch(
      new RegExp(`^printed before ${method}\nlogged before ${method}\nThread isolated-1 was ended by`),
    );
    expect(stderr).toContain(`warned before ${method}`);
    expect(code).toBe(0);
  });

  test('of a stray error reports it as the cause', async () => {
    const { system } = await ownSystem(`${CONFIG} corecast.on-uncaught-error = restart-thread`);
    const losses = listen(system, 'threadLost');
    spawnIn(system).tell.throwInTimer();
    expect(await losses.find()).toMatchObject({ reason: 'error', error: { cause: { message: 'thrown in a timer' } } });
  });

  test('in mid-write has delivered whole messages, in order and with no gap', async () => {
    const { system } = await ownSystem(CONFIG);
    const [crasher, taken] = [spawnIn(system), new Collector()];
    const take = (number, bytes) => taken.add(bytes.equals(Buffer.alloc(2 ** 20, number)) ? number : 'corrupt');
    const taker = system.expose({ take, ping() {} });
    const pid = await crasher.ask.pid();
    const flooding = rejectionOf(crasher.ask.flood(taker));
    await taken.find();
    process.kill(pid, 'SIGKILL');
    expect(await flooding).toMatchObject({ code: 'THREAD_LOST', signal: 'SIGKILL' });
    await crasher.ask.relay(taker, 'ping');
    expect(taken.items).toEqual(range(taken.items.length));
  });
});

describe('a start that crashes its process', () => {
  test.each([
    ['in the constructor', CrashesInConstructor, 1],
    ['after an await', CrashesAfterAwait, 3],
    ['in the import of its module', CrashesOnImport, 3],
  ])('%s fails that actor, and the others are built anew', async (_, type, deaths) => {
    const { system } = await ownSystem(CONFIG);
    const [bystander, losses] = [spawnIn(system), listen(system, 'threadLost')];
    await system.ready(bystander);
    const error = await rejectionOf(system.ready(spawnIn(system, type)));
    expect(error).toBeInstanceOf(ActorInitError);
    expect(error.cause).toMatchObject({ code: 'THREAD_LOST', signal: 'SIGSEGV' });
    expect(await bystander.ask.add('item')).toBe(1);
    expect(losses.items).toHaveLength(deaths);
  });

  test('is not mistaken for one that only awaits while another actor crashes', async () => {
    const { system } = await ownSystem(CONFIG);
    const [killer, passes] = [spawnIn(system), new Collector()];
    await system.ready(killer);
    const gate = system.expose({ pass: () => new Promise(passes.add) }, { concurrency: 2 });
    const slow = spawnIn(system, SlowToStart, [gate]);
    await passes.find();
    await rejectionOf(killer.ask.segfault());
    passes.items[0]();
    const answer = slow.ask.add('item');
    await Promise.race([answer, passes.first(2).then(([, pass]) => pass())]);
    expect(await answer).toBe(1);
  });
});

describe('a process that cannot start', () => {
  test('since Node is not there fails its actors', async () => {
    const program = runNode(['-r', fileOf('fixtures/preload-loses-node.cjs'), fileOf('programs/crashes.js'), 'pid']);
    const { code, stdout } = await program.ended;
    expect(stdout).toContain('could not start: it could not be spawned: spawn /no/such/node ENOENT');
    expect([code, (await program.report()).isBack]).toEqual([0, false]);
  });

  test.each([
    ['the system refuses it', 'TOO_LONG', 'x'.repeat(2 ** 22), { cause: { code: 'E2BIG' } }],
    ['it exits while it boots', 'NODE_OPTIONS', '--import=data:text/javascript,process.exit(7)', { exitCode: 7 }],
  ])('since %s fails its actors, and a later one can', async (_, name, value, cause) => {
    const { system } = await ownSystem(CONFIG);
    const losses = listen(system, 'threadLost');
    onTestFinished(vi.unstubAllEnvs);
    vi.stubEnv(name, value);
    const error = await rejectionOf(system.ready(spawnIn(system)));
    expect(error).toBeInstanceOf(ActorInitError);
    expect(await losses.find()).toMatchObject({ reason: 'failed-to-start', error: cause });
    vi.unstubAllEnvs();
    // One more may have been spawned already.
    await until(() =>
      spawnIn(system)
        .ask.add('item')
        .catch(() => false),
    );
  });

  test('since it is killed while it boots is replaced, and its actors start there', async () => {
    const { system } = await ownSystem(CONFIG);
    const losses = listen(system, 'threadLost');
    onTestFinished(vi.unstubAllEnvs);
    vi.stubEnv('NODE_OPTIONS', '--import=data:text/javascript,for(;;);');
    const actor = spawnIn(system);
    const pid = await until(async () => (await system.stats()).threads[1]?.pid);
    vi.unstubAllEnvs();
    process.kill(pid, 'SIGKILL');
    expect(await losses.find()).toMatchObject({ reason: 'exit', error: { signal: 'SIGKILL' } });
    expect(await actor.ask.add('item')).toBe(1);
  });
});
