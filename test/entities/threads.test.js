import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Actor } from 'corecast';
import { describe, expect, test } from 'vitest';
import { inbox, ownSystem, rejectionOf, sharedSystem, thrownBy } from '../fixtures/system.js';
import { Device, ShortLivedDevice } from './fixtures/device.js';
import { ODD_IDS } from './fixtures/ids.js';

describe('on real threads', () => {
  const shared = sharedSystem('corecast.wire.ring-size = 4KiB');

  test('every thread finds each id in the same place', async () => {
    const { system } = shared;
    const seen = await system.spawn(Device, { dispatcher: 'left' }).ask.describeOthers(ODD_IDS);
    const refs = ODD_IDS.map((id) => system.entity(Device, id));
    expect(await Promise.all(refs.map((ref) => ref.ask.describe()))).toEqual(seen);
    expect(seen.map(({ id }) => id)).toEqual(ODD_IDS);
    expect(seen.map(({ self }) => self)).toEqual(refs);
    expect(new Set(seen.map(({ threadId }) => threadId)).size).toBe(2);
  });

  test('messages keep their order through stops and failures', async () => {
    const { system } = shared;
    const [collector, ref] = [inbox(system), system.entity(Device, 'busy')];
    const items = Array.from({ length: 300 }, (_, item) => item);
    for (const item of items) {
      ref.tell.report(collector.ref, item);
      if (item % 7 === 0) ref.tell.quit();
      if (item % 11 === 0) ref.tell.fail();
      if (item % 13 === 0) await system.stop(ref);
    }
    await collector.find((item) => item === items.at(-1));
    expect(collector.items.filter(Number.isInteger)).toEqual(items);
  });

  test('an idle entity is passivated', async () => {
    const [collector, ref] = [inbox(shared.system), shared.system.entity(ShortLivedDevice, 'a')];
    ref.tell.count();
    ref.tell.report(collector.ref, 'hello');
    expect(await collector.first(2)).toEqual(['hello', 'a stops']);
    expect(await ref.ask.count()).toBe(1);
  });

  test('a class that no other thread could load is refused', () => {
    const error = thrownBy(() => shared.system.entity(class Local extends Actor {}, 'a'));
    expect(error).toMatchObject({ code: 'ACTOR_INIT', message: expect.stringContaining('`module`') });
  });

  test('an entity is back after its thread has exited', async () => {
    const ref = shared.system.entity(Device, 'doomed');
    await ref.ask.count();
    expect((await rejectionOf(ref.ask.exit())).code).toBe('THREAD_LOST');
    expect(await ref.ask.count()).toBe(1);
  });
});

test('the cap stops the least recently used, and the shutdown the rest', async () => {
  const { system } = await ownSystem(
    'corecast { entities.max-live = 2, actor.deployment."/entities/*".dispatcher = left }',
  );
  const collector = inbox(system);
  for (const id of 'abac') await system.entity(Device, id).ask.report(collector.ref, id);
  expect(await collector.first(5)).toEqual(['a', 'b', 'a', 'b stops', 'c']);
  const stopMessages = [];
  system.events.subscribe('deadLetter', ({ args }) => stopMessages.push(args[0]));
  await system.terminate();
  expect([...collector.items.slice(5), ...stopMessages].sort()).toEqual(['a stops', 'c stops']);
});

test('a passivated entity can be collected while its ref is kept', async () => {
  const program = fileURLToPath(new URL('programs/collects-passivated.js', import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, ['--expose-gc', program]);
  const [whileSomeLive, atTheEnd] = stdout.trim().split('\n').map(Number);
  expect(whileSomeLive).toBeGreaterThan(0);
  expect(atTheEnd).toBe(0);
});
