import { ActorInitError, ActorStoppedError, actorAt, ConfigError } from 'corecast';
import { describe, expect, onTestFinished, test } from 'vitest';
import { FailsToStart, Respawner, Spawner, Traced } from '../fixtures/actors/lifecycle.js';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { threadId } from '../fixtures/isolation.js';
import {
  deadLettersTo,
  inbox,
  ownSystem,
  PAIRS,
  PLACES,
  rejectionOf,
  sharedSystem,
  thrownBy,
} from '../fixtures/system.js';
import { createTimeline, note, notes, until } from '../fixtures/timeline.js';

const shared = sharedSystem();

/** Spawns `/user/<name>` for the length of one test. */
function traced(name, dispatcher, options, system = shared.system) {
  const timeline = createTimeline();
  const ref = system.spawn(Traced, { name, dispatcher, args: [timeline, options] });
  onTestFinished(() => system.stop(ref));
  return [ref, timeline];
}

describe.each(PLACES)('an actor $place', ({ dispatcher }) => {
  describe('starts', () => {
    test('with its ctx in field initialisers, and before its first message', async () => {
      const [actor, timeline] = traced('a', dispatcher, { slowStart: true });
      const first = actor.ask.note(timeline, 'first message');
      const ready = shared.system.ready(actor).then(() => notes(timeline));
      await until(timeline, 'a constructed');
      note(timeline, 'may start');
      await first;
      expect(notes(timeline)).toEqual(['a constructed', 'may start', 'a started', 'first message']);
      expect(await ready).toContain('a started');
    });

    test.each(['constructor', 'preStart'])('or, if its %s throws, is stopped and frees its name', async (where) => {
      const { system } = shared;
      const name = `broken-${where}-${dispatcher}`;
      const actor = system.spawn(FailsToStart, { name, dispatcher, args: [where] });
      const asked = rejectionOf(actor.ask.ping());
      const error = await rejectionOf(system.ready(actor));
      expect(error).toBeInstanceOf(ActorInitError);
      expect(error).toMatchObject({ code: 'ACTOR_INIT', cause: { message: `no ${where}` } });
      expect(await system.spawn(TestActor, { name, dispatcher }).ask.echo('reused')).toBe('reused');
      expect(await asked).toMatchObject({ code: 'ACTOR_STOPPED', cause: { code: 'ACTOR_INIT' } });
      await expect(system.ready(actor)).rejects.toThrow(ActorInitError);
    });

    test('from actorAt', async () => {
      const type = actorAt(new URL('../fixtures/actors/test-actor.js', import.meta.url), 'TestActor');
      expect(await shared.system.spawn(type, { dispatcher, args: [[1]] }).ask.items()).toEqual([1]);
    });

    test('and runs its hooks even when it is stopped at once', async () => {
      const [actor, timeline] = traced('a', dispatcher);
      await shared.system.stop(actor);
      expect(notes(timeline)).toEqual(['a constructed', 'a started', 'a stopped']);
    });
  });

  describe('stops', () => {
    test('ahead of its queued messages, which are dead letters while the current one still runs', async () => {
      const [actor, timeline] = traced('a', dispatcher);
      const deadLetters = deadLettersTo(shared.system, actor);
      const current = actor.ask.hold(timeline);
      actor.tell.add('queued');
      await until(timeline, 'holding');
      const stopped = shared.system.stop(actor);
      actor.tell.add('later');
      expect((await deadLetters.first(2)).map(({ args, reason }) => [...args, reason])).toEqual([
        ['queued', 'stopped'],
        ['later', 'stopped'],
      ]);
      note(timeline, 'release');
      await stopped;
      expect(await current).toBe('held');
      expect(notes(timeline).slice(-2)).toEqual(['released', 'a stopped']);
    });

    test("behind the caller's messages with drain", async () => {
      const [actor, timeline] = traced('a', dispatcher);
      actor.tell.hold(timeline);
      actor.tell.note(timeline, 'queued');
      const stopped = shared.system.stop(actor, { drain: true });
      const later = rejectionOf(actor.ask.note(timeline, 'later'));
      note(timeline, 'release');
      await stopped;
      expect(notes(timeline).slice(-3)).toEqual(['released', 'queued', 'a stopped']);
      expect(await later).toBeInstanceOf(ActorStoppedError);
    });

    test('once, however often it is stopped', async () => {
      const [actor, timeline] = traced('a', dispatcher);
      await Promise.all([shared.system.stop(actor), shared.system.stop(actor, { drain: true })]);
      await shared.system.stop(actor);
      expect(notes(timeline).filter((text) => text === 'a stopped')).toHaveLength(1);
    });

    test('itself without waiting, and still answers', async () => {
      const [actor, timeline] = traced('a', dispatcher);
      expect(await actor.ask.stopAndGoOn()).toBe('answered');
      await until(timeline, 'a stopped');
      expect(notes(timeline).slice(-2)).toEqual(['a went on', 'a stopped']);
    });

    test('with ctx.signal aborting first', async () => {
      const [actor, timeline] = traced('a', dispatcher);
      const waiting = actor.ask.awaitSignal();
      await until(timeline, 'a waits');
      await shared.system.stop(actor);
      expect(await waiting).toBe('aborted');
    });

    test('and leaves its name to a new actor, which the old ref does not reach', async () => {
      const [old] = traced('a', dispatcher);
      expect(thrownBy(() => traced('a', dispatcher))).toMatchObject({ code: 'DUPLICATE_NAME' });
      await shared.system.stop(old);
      const [fresh] = traced('a', dispatcher);
      await expect(old.ask.add('for the old one')).rejects.toThrow(ActorStoppedError);
      expect(await fresh.ask.items()).toEqual([]);
      expect(fresh.path).toBe(old.path);
      expect(fresh.id).not.toBe(old.id);
    });

    test('and is spawned again under one name 1,000 times', async () => {
      const answers = [];
      for (let round = 0; round < 1000; round++) {
        const actor = shared.system.spawn(TestActor, { name: 'phoenix', dispatcher });
        answers.push(await actor.ask.add(round));
        await shared.system.stop(actor);
      }
      expect(answers).toEqual(Array(1000).fill(1));
    });
  });

  test('has ctx.signal abort when a restart begins', async () => {
    const [actor, timeline] = traced('a', dispatcher);
    actor.tell.noteAbort();
    actor.tell.fail(new Error('restart'));
    await actor.ask.echo();
    expect(notes(timeline).slice(2)).toEqual(['a aborted', 'a stopped', 'a constructed', 'a started']);
  });

  test('is dropped past stop-timeout: the log names it, its reply is discarded and its ctx throws', async () => {
    const { system, logs } = await ownSystem('corecast.actor.stop-timeout = 20ms');
    const [actor, timeline] = traced('a', dispatcher, undefined, system);
    const asked = rejectionOf(actor.ask.outlastStopTimeout());
    await until(timeline, 'a waits');
    await system.stop(actor);
    expect(await asked).toBeInstanceOf(ActorStoppedError);
    expect((await logs.find(({ level }) => level === 'warn')).message).toContain(
      '/user/a was dropped: outlastStopTimeout()',
    );
    note(timeline, 'release');
    await until(timeline, 'a is done');
    expect(notes(timeline).slice(-3)).toEqual(['release', 'a ACTOR_STOPPED', 'a is done']);
  });
});

describe.each(PAIRS)('a parent and its child $pair', ({ first, second }) => {
  async function spawnParentAndChild() {
    const [parent, timeline] = traced('p', first);
    const child = await parent.ask.spawnTraced({ name: 'c', dispatcher: second });
    await shared.system.ready(child);
    return { parent, child, timeline };
  }

  test('know each other by path', async () => {
    const { parent, child } = await spawnParentAndChild();
    expect(child.path).toBe('/user/p/c');
    expect(await parent.ask.relatives()).toEqual({ parent: '/user', children: ['/user/p/c'] });
    expect(await child.ask.relatives()).toEqual({ parent: '/user/p', children: [] });
  });

  test('are found by resolve, from the system and from an actor', async () => {
    const { parent, child } = await spawnParentAndChild();
    expect(await shared.system.resolve('/user/p/c')).toEqual(child);
    expect(await shared.system.resolve('p/c')).toEqual(child);
    expect(await parent.ask.viaContext('resolve', 'c')).toEqual(child);
    expect(await child.ask.viaContext('resolve', '..')).toEqual(parent);
    expect(await child.ask.viaContext('resolve', '/user/p/c')).toEqual(child);
    expect(await shared.system.resolve('/user/p/nobody/below')).toBeUndefined();
    await parent.ask.viaContext('stop', child);
    expect(await shared.system.resolve('/user/p/c')).toBeUndefined();
  });

  test('stop in order: the current message, the child, postStop, then watchers', async () => {
    const { parent, timeline } = await spawnParentAndChild();
    const watcher = shared.system.spawn(Traced, { name: `w-${second}`, dispatcher: second, args: [timeline] });
    await watcher.ask.viaContext('watch', parent);
    parent.tell.hold(timeline);
    await until(timeline, 'holding');
    void shared.system.stop(parent);
    note(timeline, 'release');
    await until(timeline, `w-${second} heard of p`);
    expect(notes(timeline).slice(-4)).toEqual(['released', 'c stopped', 'p stopped', `w-${second} heard of p`]);
  });

  test('do not wait for each other when the child stops its parent', async () => {
    const { parent, child, timeline } = await spawnParentAndChild();
    expect(await child.ask.stopAndGoOn(parent)).toBe('answered');
    await until(timeline, 'p stopped');
    expect(notes(timeline).slice(-3)).toEqual(['c went on', 'c stopped', 'p stopped']);
  });

  test("free the child's name once the parent's stop has resolved", async () => {
    const { parent, child } = await spawnParentAndChild();
    await parent.ask.viaContext('stop', child);
    expect((await parent.ask.spawn({ name: 'c', dispatcher: second })).path).toBe(child.path);
  });

  test("free the child's name by the time onTerminated runs", async () => {
    const children = inbox(shared.system);
    const args = [{ name: 'c', dispatcher: second }, children.ref];
    const parent = shared.system.spawn(Respawner, { dispatcher: first, args });
    await shared.system.stop(await children.find());
    const [, revived] = await children.first(2);
    expect(await revived.ask.path()).toBe(`${parent.path}/c`);
  });
});

describe('spawn', () => {
  test.each(['', 'a/b', 'a b', '$a', '.', '..', 'a\n', 'a#b', '100%', 7, 'x'.repeat(1025)])(
    'refuses ill-formed name %#',
    (name) => {
      expect(thrownBy(() => shared.system.spawn(TestActor, { name }))).toMatchObject({ code: 'INVALID_NAME' });
    },
  );

  test.each(['größe', 'a%20b', 'a.b-c_d:1', '__proto__'])('takes the name %s', async (name) => {
    expect(await shared.system.spawn(TestActor, { name, dispatcher: 'left' }).ask.path()).toBe(`/user/${name}`);
  });

  test('makes up a different name each time', () => {
    const paths = Array.from({ length: 50 }, () => shared.system.spawn(TestActor, { dispatcher: 'main' }).path);
    expect(new Set(paths).size).toBe(50);
  });

  test.each(['dispatcher', 'mailbox'])('refuses an unknown %s, on any thread', async (option) => {
    expect(() => shared.system.spawn(TestActor, { [option]: 'nowhere' })).toThrow(ConfigError);
    const parent = shared.system.spawn(TestActor, { dispatcher: 'left' });
    await expect(parent.ask.spawn({ [option]: 'nowhere' })).rejects.toThrow(ConfigError);
  });

  test('refuses a misspelt option, and a class that is no actor', () => {
    expect(() => shared.system.spawn(TestActor, { dispacher: 'left' })).toThrow('spawn has no option "dispacher"');
    expect(() => shared.system.spawn(Map)).toThrow('a class that extends Actor');
  });

  test('works after 100 refusals', async () => {
    const options = { name: 'persistent', dispatcher: 'left' };
    for (let attempt = 0; attempt < 100; attempt++) {
      expect(() => shared.system.spawn(TestActor, { ...options, args: [Symbol()] })).toThrow('Cannot spawn');
    }
    expect(await shared.system.spawn(TestActor, options).ask.echo('at last')).toBe('at last');
  });

  test('is the only way to get a ctx', () => {
    expect(thrownBy(() => new TestActor().path())).toMatchObject({ code: 'NOT_SPAWNED' });
  });
});

describe('expose', () => {
  test('makes an object with closures an actor that workers can call', async () => {
    const lines = [];
    const ref = shared.system.expose({ write: (line) => lines.push(line), thread: () => threadId }, { name: 'out' });
    const worker = shared.system.spawn(TestActor, { dispatcher: 'left' });
    expect(await worker.ask.relay(ref, 'ask', 'write', 'hello')).toBe(1);
    expect(await worker.ask.relay(ref, 'ask', 'thread')).toBe(threadId);
    expect([ref.path, lines]).toEqual(['/user/out', ['hello']]);
  });

  test("serves an instance's methods one at a time", async () => {
    class Printer {
      #busy = false;
      async print() {
        const overlapped = this.#busy;
        this.#busy = true;
        await new Promise(setImmediate);
        this.#busy = false;
        return overlapped;
      }
    }
    const { ask } = shared.system.expose(new Printer());
    expect(await Promise.all([ask.print(), ask.print(), ask.print()])).toEqual([false, false, false]);
  });

  test('keeps the same object after a throw', async () => {
    const ref = shared.system.expose({
      count: 0,
      next() {
        if (++this.count === 1) throw new Error('first call');
        return this.count;
      },
    });
    await expect(ref.ask.next()).rejects.toThrow('first call');
    expect(await ref.ask.next()).toBe(2);
  });

  test('on a worker makes a child on that thread, which stops with its parent', async () => {
    const host = shared.system.spawn(Spawner, { dispatcher: 'left' });
    const counter = await host.ask.exposeCounter();
    expect([await counter.ask.next(), await counter.ask.next(), counter.path]).toEqual([1, 2, `${host.path}/counter`]);
    expect(await counter.ask.thread()).toBe(await host.ask.thread());
    await shared.system.stop(host);
    await expect(counter.ask.next()).rejects.toThrow(ActorStoppedError);
  });
});
