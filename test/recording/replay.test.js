/** Records on real threads, and replays in the kit. */
import { readFileSync } from 'node:fs';
import { MessageChannel } from 'node:worker_threads';
import { Actor, transfer } from 'corecast';
import { openJournal } from 'corecast/persistence';
import { describe, expect, test } from 'vitest';
import { Observed, Wallet } from '../fixtures/actors/observed.js';
import { ownKit } from '../fixtures/simulation.js';
import { inbox } from '../fixtures/system.js';
import { Diary, Money, Point, Receipt, Setting } from './fixtures/actors/recorded.js';
import { record, recordingConfig, replayAll } from './fixtures/recordings.js';

function recordDiary(act, options) {
  const start = (system) => act(system.spawn(Diary, { name: 'diary', args: ['first'] }), system);
  return record('/user/diary', start, options);
}

test('each step sends one message, and the test can look at the actor in between', async () => {
  const before = Date.now();
  const { file } = await recordDiary(async (diary, system) => {
    diary.tell.write('a');
    await diary.push.write('b');
    await system.spawn(Observed, { name: 'other' }).ask.send(diary, 'write', 'c');
    system.spawn(Diary).tell.write('not recorded');
  });
  const { kit } = await ownKit();
  const replay = await kit.replay(Diary, file);
  expect(await replay.ref.ask.read()).toEqual(['first']);
  const step = await replay.step();
  expect(step).toEqual({ method: 'write', args: ['a'], at: expect.toSatisfy((at) => at >= before) });
  expect(await replay.ref.ask.read()).toEqual(['first', 'a']);
  expect(await replay.step()).toMatchObject({ args: ['b'], reply: undefined });
  expect(await replay.step()).toMatchObject({ args: ['c'], sender: '/user/other' });
  expect([await replay.step(), await replay.step()]).toEqual([undefined, undefined]);
});

test('an ask has its reply, and a stream its first item', async () => {
  const { file } = await recordDiary(async (diary) => {
    await diary.ask.write('a');
    for await (const _ of diary.stream.pages());
  });
  const { steps } = await replayAll(Diary, file);
  expect(await Promise.all(steps.map(({ reply }) => reply))).toEqual([2, 'first']);
});

test('probes stand in for refs and for the parent, and the actor for itself', async () => {
  const { file } = await recordDiary(async (diary, system) => {
    const friend = system.expose({ add() {}, advise: () => 'recorded advice' }, { name: 'friend' });
    await Promise.all([diary.ask.greet(friend), diary.ask.consult(friend), diary.ask.write(diary)]);
  });
  const { kit } = await ownKit();
  const replay = await kit.replay(Diary, file);
  await replay.step();
  expect((await replay.probe('/user/friend').expect('add')).args).toEqual(['hello']);
  expect((await replay.probe('/user').expect('add')).args).toEqual(['greeted']);
  await replay.step();
  (await replay.probe('/user/friend').expect('advise')).reply('new advice');
  await replay.step();
  const [, advice, self] = await replay.ref.ask.read();
  expect([advice, self.id]).toEqual(['new advice', replay.ref.id]);
});

test('what the actor causes itself comes once, in the recorded order', async () => {
  let recorded;
  const { file } = await recordDiary(async (diary, system) => {
    const done = inbox(system);
    diary.tell.remindSelf('note');
    diary.tell.tickThrice(done.ref);
    await Promise.all([diary.ask.delegate('from a child'), done.find()]);
    await diary.ask.pipe('piped');
    diary.tell.postponeWrites(true);
    diary.tell.write('stashed');
    diary.tell.postponeWrites(false);
    recorded = await diary.ask.read();
  });
  const { kit, replay } = await replayAll(Diary, file);
  await kit.advance(1000);
  expect(recorded).toHaveLength(9);
  expect(await replay.ref.ask.read()).toEqual(recorded);
});

test('a failure is in its step, and the actor restarts where the recorded one did', async () => {
  const { file } = await recordDiary(async (diary) => {
    diary.tell.write('lost');
    diary.tell.fail();
    await diary.ask.write('kept');
  });
  const { replay, steps } = await replayAll(Diary, file);
  expect(steps.map(({ error }) => error?.message)).toEqual([undefined, 'torn page', undefined]);
  expect(await replay.ref.ask.read()).toEqual(['first', 'kept']);
});

test('an actor that was resumed keeps its state', async () => {
  const act = (diary) => Promise.allSettled([diary.ask.write('kept'), diary.ask.fail(), diary.ask.read()]);
  const { file } = await recordDiary(act, { config: 'corecast.actor.guardian-supervisor-strategy = resume' });
  expect(await (await replayAll(Diary, file)).steps[2].reply).toEqual(['first', 'kept']);
});

test('the message that kills the thread is recorded, and so is what follows on the next', async () => {
  const { file } = await recordDiary(async (diary) => {
    diary.tell.write('lost');
    await diary.ask.exit().catch(() => {});
    await diary.ask.write('kept');
  });
  const { replay, methods } = await replayAll(Diary, file);
  expect(methods).toEqual(['write', 'exit', 'write']);
  expect(await replay.ref.ask.read()).toEqual(['first', 'kept']);
});

test('a later process adds to the file, and its actor is a new one even if the old one still waits', async () => {
  const { file } = await recordDiary((diary, system) => diary.ask.consult(system.expose({ advise() {} })));
  await record('/user/diary', (system) => system.spawn(Diary, { name: 'diary' }).ask.write('again'), { file });
  const { replay, methods } = await replayAll(Diary, file);
  expect(methods).toEqual(['consult', 'write']);
  expect(await replay.ref.ask.read()).toEqual(['again']);
});

test('another class can take the messages, and one that cannot start is refused', async () => {
  class Shouting extends Actor {
    write(entry) {
      return entry.toUpperCase();
    }
  }
  class Broken extends Actor {
    preStart() {
      throw new Error('no ink');
    }
  }
  const { file } = await recordDiary((diary) => diary.ask.write('a'));
  expect(await (await replayAll(Shouting, file)).steps[0].reply).toBe('A');
  await expect(replayAll(Broken, file)).rejects.toThrow('no ink');
});

test("a pool's routee can be recorded", async () => {
  const { file } = await record('/user/pool/$1', (system) =>
    system.pool(Diary, { name: 'pool', size: 1 }).ask.write(1),
  );
  expect((await replayAll(Diary, file)).methods).toEqual(['write']);
});

describe('arguments', () => {
  test('keep their classes, which the test names', async () => {
    const { file } = await recordDiary((diary) => diary.ask.write(new Point(1, 2), new Money(5n)));
    const [point, money] = (await replayAll(Diary, file, { classes: [Money, Point] })).steps[0].args;
    expect([point, money.cents]).toStrictEqual([new Point(1, 2), 5n]);
    await expect(replayAll(Diary, file, { classes: [Point] })).rejects.toThrow(
      /:2 cannot be replayed: it holds an instance of Money. Give that class in the option classes/,
    );
  });

  test('are as they were before the handler ran, also if large or moved', async () => {
    const [large, moved] = [Buffer.alloc(100_000, 'a'), Buffer.alloc(64, 'b')];
    const { file } = await recordDiary((diary) => diary.ask.write(large, transfer(moved, [moved.buffer])));
    const { args } = (await replayAll(Diary, file)).steps[0];
    expect(args.map(String)).toEqual(['a'.repeat(100_000), 'b'.repeat(64)]);
  });

  test('that no file can hold fail their own step, and no other', async () => {
    const { port1, port2 } = new MessageChannel();
    const { file } = await recordDiary(async (diary) => {
      diary.tell.write(new SharedArrayBuffer(4));
      diary.tell.write(transfer(port1, [port1]));
      expect(await diary.ask.write('plain')).toBe(4);
    });
    port2.close();
    const replay = await (await ownKit()).kit.replay(Diary, file);
    await expect(replay.step()).rejects.toThrow(/:2 cannot be replayed.*shared memory/);
    await expect(replay.step()).rejects.toThrow(/:3 cannot be replayed.*args\[0\]/);
    expect((await replay.step()).args).toEqual(['plain']);
  });

  test("of a class called Receipt are not taken for the journal's", async () => {
    const { file } = await recordDiary((diary) => diary.ask.write(new Receipt()));
    expect((await replayAll(Diary, file, { classes: [Receipt] })).steps[0].args).toStrictEqual([new Receipt()]);
    await expect(replayAll(Diary, file)).rejects.toThrow('an instance of Receipt');
  });
});

describe('an entity', () => {
  const PATH = '/user/entities/Diary/my%20id';

  async function useEntity(system) {
    const diary = system.entity(Diary, 'my id');
    await diary.ask.write('a');
    await system.stop(diary);
    await diary.ask.write('b');
    await diary.ask.fail().catch(() => {});
    await diary.ask.write('c', 'd');
  }

  test('is activated again where the recorded one was', async () => {
    const { replay, steps } = await replayAll(Diary, (await record(PATH, useEntity)).file);
    expect(await Promise.all([0, 1, 3].map((index) => steps[index].reply))).toEqual([2, 2, 3]);
    expect([replay.ref.path, await replay.ref.ask.read()]).toEqual([PATH, ['my id', 'c', 'd']]);
  });

  test("is not recorded again by a kit with the recorded run's config", async () => {
    const { file } = await record(PATH, useEntity);
    const before = readFileSync(file, 'utf8');
    await replayAll(Diary, file, {}, recordingConfig(PATH, file));
    expect(readFileSync(file, 'utf8')).toBe(before);
  });
});

describe('a persistent actor', () => {
  test("keeps its state in the kit's store, whose journal sends its reminders", async () => {
    const { file } = await record('/user/entities/wallet/w', async (system) => {
      await openJournal(system, { types: [Wallet] });
      const wallet = system.entity(Wallet, 'w');
      await wallet.ask.deposit(10);
      await wallet.ask.depositLater(1, 5);
      while ((await wallet.ask.balance()) !== 15);
      await system.stop(wallet);
      await wallet.ask.deposit(100);
    });
    const { kit, replay, methods } = await replayAll(Wallet, file, { classes: [Receipt] });
    await kit.advance(1000);
    expect(methods.filter((method) => method !== 'balance')).toEqual(['deposit', 'depositLater', 'deposit']);
    expect(await replay.ref.ask.balance()).toBe(115);
  });

  test('that was spawned has the name under which it stores', async () => {
    const { file } = await record('/user/theme', async (system) => {
      for (const value of ['dark', 'light']) {
        const setting = system.spawn(Setting, { name: 'theme' });
        await setting.ask.swap(value);
        await system.stop(setting);
      }
    });
    const { steps } = await replayAll(Setting, file);
    expect(await Promise.all(steps.map(({ reply }) => reply))).toEqual(['none', 'dark']);
  });
});
