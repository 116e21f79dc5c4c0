import { Actor, oneForOne, ThreadLostError } from '@corecast/core';
import { describe, expect, test } from 'vitest';
import { Counter, startKit } from './fixtures/kit.js';

describe('killThreadOf', () => {
  test('loses all that is on the thread and nothing else, and the old refs work again', async () => {
    const kit = await startKit();
    const [killed, other] = [kit.system.spawn(Counter), kit.system.spawn(Counter)];
    const actors = [killed, kit.system.spawn(Counter, { near: killed }), other];
    const losses = [];
    kit.system.events.subscribe('threadLost', (loss) => losses.push(loss));
    await Promise.all(actors.map((actor) => actor.ask.add(1)));
    const open = killed.ask.relay(kit.probe().ref).catch((error) => error);
    await kit.settle();

    await kit.killThreadOf(killed);
    expect(await open).toBeInstanceOf(ThreadLostError);
    expect(await Promise.all(actors.map((actor) => actor.ask.add(1)))).toEqual([1, 1, 2]);
    expect(losses).toMatchObject([{ reason: 'exit', handlers: [{ actor: killed.path, method: 'relay' }] }]);
  });

  test('runs no hook, and drops the sends of code that was awaiting', async () => {
    const kit = await startKit();
    const [probe, hooks] = [kit.probe(), []];
    let wake;
    class Sleeper extends Actor {
      postStop = () => hooks.push('postStop');
      async sleep(listener) {
        await new Promise((resolve) => {
          wake = resolve;
        });
        listener.tell.awake();
        await listener.ask.anybody();
      }
    }
    const sleeper = kit.system.spawn(Sleeper);
    sleeper.tell.sleep(probe.ref);
    await kit.settle();
    await kit.killThreadOf(sleeper);
    wake();
    await probe.expectNone();
    expect(hooks).toEqual([]);
  });

  test('works right after the spawn', async () => {
    const kit = await startKit();
    const counter = kit.system.spawn(Counter);
    await kit.killThreadOf(counter);
    expect(await counter.ask.add(1)).toBe(1);
  });

  test('works many times in a row', async () => {
    const kit = await startKit();
    const counter = kit.system.spawn(Counter);
    for (let kills = 0; kills < 20; kills++) {
      expect(await counter.ask.add(1)).toBe(1);
      await kit.killThreadOf(counter);
      await kit.advance(10_000);
    }
  });

  test('says so if the replacement waits for time to advance', async () => {
    const kit = await startKit();
    const counter = kit.system.spawn(Counter);
    await kit.killThreadOf(counter);
    await kit.killThreadOf(counter);
    await expect(kit.killThreadOf(counter)).rejects.toThrow('waits for time to advance');
  });

  test('refuses the main thread, a pool and a ref of another system', async () => {
    const [kit, other] = [await startKit(), await startKit()];
    await expect(kit.killThreadOf(kit.system.spawn(Counter, { dispatcher: 'main' }))).rejects.toThrow('main thread');
    await expect(kit.killThreadOf(kit.system.pool(Counter))).rejects.toThrow('it is a pool');
    await expect(kit.killThreadOf(other.system.spawn(Counter))).rejects.toThrow('same system');
  });
});

describe('restart', () => {
  test('comes after the messages sent so far, and neither consults the parent nor counts as a failure', async () => {
    const [kit, events] = [await startKit(), []];
    class Child extends Actor {
      note(word) {
        events.push(word);
      }
      preRestart(error, message) {
        events.push(error.message, message);
      }
    }
    class Parent extends Actor {
      supervisorStrategy = oneForOne({ decide: () => 'stop', maxRestarts: 0 });
      child() {
        return this.ctx.spawn(Child, { name: 'child' });
      }
    }
    kit.system.events.subscribe('failure', (failure) => events.push(failure));
    const child = await kit.system.spawn(Parent, { name: 'parent' }).ask.child();
    child.tell.note('before');
    await kit.restart(child);
    await child.ask.note('after');
    expect(events).toEqual(['before', '/user/parent/child was restarted by the test', undefined, 'after']);
  });

  test('clears the state of an actor, or of every routee of a pool', async () => {
    const kit = await startKit();
    for (const ref of [kit.system.spawn(Counter), kit.system.pool(Counter, { size: 2, router: 'round-robin' })]) {
      for (const amount of [5, 5]) ref.tell.add(amount);
      await kit.restart(ref);
      expect([await ref.ask.add(0), await ref.ask.add(0)]).toEqual([0, 0]);
    }
  });

  test('refuses an actor that has stopped', async () => {
    const kit = await startKit();
    const counter = kit.system.spawn(Counter);
    await kit.system.stop(counter);
    await expect(kit.restart(counter)).rejects.toThrow('cannot be restarted');
  });
});
