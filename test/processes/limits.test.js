import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { scratchFile } from '../fixtures/helpers.js';
import { inbox, listen, ownSystem, rejectionOf } from '../fixtures/system.js';
import { Crasher } from './fixtures/crasher.js';
import { createFifo, fileOf, ISOLATED, stateOf, useScratchDirectory, whenEnded } from './fixtures/os-processes.js';

useScratchDirectory();

/** Checks that `act` gets the process killed, reaped and replaced. Returns the `threadLost` event. */
async function lossOf(config, act) {
  const { system } = await ownSystem(`${ISOLATED} isolated { ${config} }`);
  const [crasher, losses] = [
    system.spawn(Crasher, { name: 'crasher', dispatcher: 'isolated' }),
    listen(system, 'threadLost'),
  ];
  const pid = await crasher.ask.pid();
  expect(await rejectionOf(act(crasher, pid))).toMatchObject({ code: 'THREAD_LOST', signal: 'SIGKILL' });
  expect(stateOf(pid)).toBeUndefined();
  expect(await crasher.ask.items()).toEqual([]);
  return losses.find();
}

const naming = (method) => [{ actor: '/user/crasher', method }];

test('resource-limits end a process whose heap grows', async () => {
  const loss = await lossOf('resource-limits.max-old-generation-size = 32MiB', (crasher) => crasher.ask.growHeap());
  expect(loss).toMatchObject({ reason: 'out-of-memory', handlers: naming('growHeap') });
});

describe('max-memory', () => {
  test.each(['allocateArray', 'allocateBuffer'])('ends a process in %s()', async (method) => {
    const loss = await lossOf('max-memory = 200MiB', (crasher) => crasher.ask[method]());
    expect(loss).toMatchObject({ reason: 'out-of-memory', handlers: naming(method) });
  });

  test('ends a process that leaks Buffers, and not before', async () => {
    let leaked = 0;
    const { reason, error } = await lossOf('max-memory = 256MiB', async (crasher) => {
      for (; leaked < 1000; leaked += 4) await crasher.ask.leakBuffer(4);
    });
    expect(reason).toBe('out-of-memory');
    expect(error.message).toMatch(/was killed for using \d+ MiB of memory \(max-memory\)/);
    expect(leaked).toBeGreaterThan(100);
  });
});

describe('max-handler-time', () => {
  const LIMIT = 'max-handler-time = 500ms';

  test('ends a read that never returns', async () => {
    const loss = await lossOf(LIMIT, (crasher) => crasher.ask.readSync(createFifo()));
    expect(loss).toMatchObject({ reason: 'watchdog', handlers: naming('readSync') });
  });

  test('ends an endless command too', async () => {
    const pidFile = scratchFile('pid');
    const loss = await lossOf(LIMIT, (crasher) => crasher.ask.execSync(`echo $$ > '${pidFile}'; exec sleep 600`));
    expect(loss).toMatchObject({ reason: 'watchdog', handlers: naming('execSync') });
    await whenEnded(Number(readFileSync(pidFile, 'utf8')));
  });

  test('ends a process that is frozen', async () => {
    const { reason, error } = await lossOf(LIMIT, (crasher, pid) => {
      process.kill(pid, 'SIGSTOP');
      return crasher.with({ timeout: 50_000 }).ask.hold();
    });
    expect([reason, error.message]).toEqual(['watchdog', expect.stringContaining('had been frozen')]);
  });
});

test("a process that fills its libuv pool delays no other's", async () => {
  const { system } = await ownSystem(`${ISOLATED} other = \${isolated}`);
  const [full, ...free] = ['isolated', 'other', 'main'].map((dispatcher) => system.spawn(Crasher, { dispatcher }));
  const [late, done] = [inbox(system), inbox(system)];
  await full.ask.fillPool(createFifo());
  await full.ask.usePool(late.ref);
  for (const each of free) each.tell.usePool(done.ref);
  await done.first(6);
  await full.ask.pid();
  expect(late.items).toEqual([]);
});

test('a pool on the ready profile runs in other processes, and outlives a segfault', async () => {
  const profile = fileOf('../../configs/isolated.conf');
  const { system } = await ownSystem(readFileSync(profile, 'utf8'));
  const pool = system.pool(Crasher, { dispatcher: 'isolated-dispatcher' });
  expect(await rejectionOf(pool.ask.segfault())).toMatchObject({ signal: 'SIGSEGV' });
  expect(await pool.ask.pid()).not.toBe(process.pid);
});
