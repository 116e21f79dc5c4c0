import { readFile } from 'node:fs/promises';
import { Actor, Rejection } from '@corecast/core';
import { describe, expect, test } from 'vitest';
import { Counter, startKit } from './fixtures/kit.js';

/** Tells the probe `late()` after that much virtual time. */
class DelayedSender extends Actor {
  async tellAfter(ms, silent, probe) {
    await Promise.allSettled([silent.with({ timeout: ms }).ask.wait()]);
    probe.tell.late();
  }
}

function tellAfter(kit, ms, probe) {
  kit.system.spawn(DelayedSender).tell.tellAfter(ms, kit.probe().ref, probe.ref);
}

describe('expect', () => {
  test('takes messages of any name, in order', async () => {
    const probe = (await startKit()).probe();
    probe.ref.tell.first(1, { a: 2 });
    probe.ref.tell.record();
    expect(await probe.expect('first')).toEqual({ method: 'first', args: [1, { a: 2 }] });
    expect(await probe.expect()).toEqual({ method: 'record', args: [] });
  });

  test('fails on another method, and shows the message and the seed', async () => {
    const probe = (await startKit({ seed: 12 })).probe();
    probe.ref.tell.refund('a', 2);
    await expect(probe.expect('charge')).rejects.toThrow(
      "/system/probe-1 expected charge(), but got refund('a', 2) (seed 12; replay with CORECAST_SEED=12)",
    );
  });

  test('waits for three virtual seconds, or as long as it is told', async () => {
    const kit = await startKit();
    const probe = kit.probe();
    await expect(probe.expect('late')).rejects.toThrow('none came within 3000 ms');
    tellAfter(kit, 3_600_000, probe);
    expect(await probe.expect('late', 3_600_000)).toMatchObject({ method: 'late' });
  });

  test('moves time no further than the message', async () => {
    const kit = await startKit();
    const probe = kit.probe();
    for (const ms of [100, 150]) tellAfter(kit, ms, probe);
    await probe.expect('late');
    await probe.expectNone(49);
    expect(await probe.expect('late', 1)).toMatchObject({ method: 'late' });
  });

  test('waits for an actor that does real I/O', async () => {
    class Reader extends Actor {
      async read(replyTo) {
        replyTo.tell.text(await readFile(new URL(import.meta.url), 'utf8'));
      }
    }
    const kit = await startKit();
    const probe = kit.probe();
    kit.system.spawn(Reader).tell.read(probe.ref);
    expect((await probe.expect('text', 50_000)).args[0]).toContain('class Reader');
  });

  test('gives each of two waits its own message', async () => {
    const probe = (await startKit()).probe();
    const waits = Promise.all([probe.expect(), probe.expect()]);
    for (const number of [1, 2]) probe.ref.tell.add(number);
    expect((await waits).map(({ args }) => args)).toEqual([[1], [2]]);
  });

  test.each([
    [[500], /method's name first/],
    [['m', -1], /wait/],
    [['m', Infinity], /for ever/],
  ])('refuses %j', async (args, message) => {
    await expect((await startKit()).probe().expect(...args)).rejects.toThrow(message);
  });
});

describe('a message that was asked', () => {
  test('can be answered or rejected, in any order', async () => {
    const probe = (await startKit()).probe();
    const answers = Promise.allSettled([probe.ref.ask.a(), probe.ref.ask.b()]);
    const [a, b] = [await probe.expect('a'), await probe.expect('b')];
    b.reject(new Rejection('no', { code: 'DECLINED' }));
    a.reply(1);
    expect(await answers).toMatchObject([{ value: 1 }, { reason: { code: 'DECLINED' } }]);
  });

  test('can be rejected with any error, and the probe does not fail', async () => {
    const kit = await startKit();
    const [probe, failures] = [kit.probe(), []];
    kit.system.events.subscribe('failure', (failure) => failures.push(failure));
    const answer = probe.ref.ask.a();
    (await probe.expect()).reject(new RangeError('down'));
    await expect(answer).rejects.toThrow(RangeError);
    await kit.settle();
    expect(failures).toEqual([]);
  });
});

describe('expectNone', () => {
  test('lets the time pass, and fails on a message at its very end', async () => {
    const kit = await startKit();
    const probe = kit.probe();
    tellAfter(kit, 200, probe);
    await probe.expectNone(100);
    await expect(probe.expectNone(100)).rejects.toThrow('expected no message for 100 ms, but got late()');
  });

  test('fails on a message that is waiting', async () => {
    const kit = await startKit();
    const probe = kit.probe();
    probe.ref.tell.early();
    await kit.settle();
    await expect(probe.expectNone(0)).rejects.toThrow('early()');
  });
});

describe('expectTerminated', () => {
  test('resolves for an actor that stops, or has, and leaves the messages alone', async () => {
    const kit = await startKit();
    const [probe, counter] = [kit.probe(), kit.system.spawn(Counter)];
    probe.ref.tell.kept();
    void kit.system.stop(counter);
    expect(await probe.expectTerminated(counter)).toBeUndefined();
    expect(await kit.probe().expectTerminated(counter)).toBeUndefined();
    expect(await probe.expect()).toMatchObject({ method: 'kept' });
  });

  test('gives the failure that stopped the actor', async () => {
    const config = { corecast: { loglevel: 'off', actor: { 'guardian-supervisor-strategy': 'stop' } } };
    const kit = await startKit({ config });
    const counter = kit.system.spawn(Counter);
    counter.tell.fail();
    expect(await kit.probe().expectTerminated(counter)).toMatchObject({ message: 'boom' });
  });

  test('fails for an actor that only restarts', async () => {
    const kit = await startKit();
    const counter = kit.system.spawn(Counter, { name: 'counter' });
    counter.tell.fail();
    await expect(kit.probe().expectTerminated(counter)).rejects.toThrow('expected /user/counter to stop');
  });

  test('resolves once the system has ended, when no new probe can be made', async () => {
    const kit = await startKit();
    const [probe, counter] = [kit.probe(), kit.system.spawn(Counter)];
    await kit.system.terminate();
    expect(await probe.expectTerminated(counter)).toBeUndefined();
    expect(() => kit.probe()).toThrow('The system has ended');
  });
});
