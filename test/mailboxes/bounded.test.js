import { Actor, MailboxFullError } from 'corecast';
import { describe, expect } from 'vitest';
import { outcomeOf, range, states } from '../fixtures/helpers.js';
import { scenario } from '../fixtures/simulated-processors.js';

const EVICTING = 'evicting { mailbox-type = bounded, mailbox-capacity = 3, overflow = drop-oldest }';

scenario('the default mailbox takes any number of messages, in order', async ({ spawnBusy, open, done, dead }) => {
  const processor = await spawnBusy();
  for (const item of range(5000)) processor.tell.work(item);
  await open('busy');
  expect([done, dead]).toEqual([range(5000), []]);
});

describe('a bounded mailbox', () => {
  scenario('drops what comes when it is full', async ({ kit, spawnBusy, open, done, dead }) => {
    const processor = await spawnBusy({ mailbox: 'three' });
    for (const item of range(4)) processor.tell.work(item);
    const ask = outcomeOf(processor.ask.work(4));
    await kit.settle();
    expect(ask.error).toBeInstanceOf(MailboxFullError);
    expect(ask.error.message).toContain(`${processor.path} has no room for work()`);
    await open('busy');
    expect(done).toEqual([0, 1, 2]);
    expect(dead).toEqual(['3 mailbox-full', '4 mailbox-full']);
  });

  scenario(
    'with drop-oldest drops the oldest, and rejects its ask',
    async ({ kit, spawnBusy, open, done, dead }) => {
      const processor = await spawnBusy({ mailbox: 'evicting' });
      const asks = range(5).map((item) => outcomeOf(processor.ask.work(item)));
      await kit.settle();
      await open('busy');
      expect(states(asks)).toEqual(['MAILBOX_FULL', 'MAILBOX_FULL', 'resolved', 'resolved', 'resolved']);
      expect(done).toEqual([2, 3, 4]);
      expect(dead).toEqual(['0 mailbox-full', '1 mailbox-full']);
    },
    EVICTING,
  );

  scenario('gives the room of an ask that was given up to another', async ({ kit, spawnBusy, open, done }) => {
    const processor = await spawnBusy({ mailbox: 'three' });
    processor.tell.work(0);
    outcomeOf(processor.with({ timeout: 10 }).ask.work('late'));
    processor.tell.work(1);
    await kit.advance(10);
    processor.tell.work(2);
    await kit.settle();
    await open('busy');
    expect(done).toEqual([0, 1, 2]);
  });

  scenario('lets a stop through when it is full', async ({ kit, system, spawnBusy, open, done, dead }) => {
    const processor = await spawnBusy({ mailbox: 'three' });
    for (const item of range(3)) processor.tell.work(item);
    const stop = outcomeOf(system.stop(processor));
    await kit.settle();
    expect(dead).toEqual(['0 stopped', '1 stopped', '2 stopped']);
    await open('busy');
    expect([stop.state, done]).toEqual(['resolved', []]);
  });

  for (const [mailbox, kept] of [
    ['three', [0, 1, 2]],
    ['evicting', []],
  ]) {
    scenario(
      `neither drops nor evicts a stop with drain (${mailbox})`,
      async ({ kit, system, spawnBusy, open, done }) => {
        const processor = await spawnBusy({ mailbox });
        for (const item of range(3)) processor.tell.work(item);
        const stop = outcomeOf(system.stop(processor, { drain: true }));
        for (const item of range(5, 3)) processor.tell.work(item);
        await kit.settle();
        await open('busy');
        expect([stop.state, done]).toEqual(['resolved', kept]);
      },
      EVICTING,
    );
  }

  scenario('has room for a notice, a tick and a piped value when it is full', async (sim) => {
    const { kit, system, spawn, spawnSecond, run, open, whenOpen, done } = sim;
    const [processor, watched] = [await spawn({ mailbox: 'three' }), await spawnSecond({ name: 'watched' })];
    const prepare = (self, ref) => {
      self.ctx.watch(ref);
      self.ctx.timers.once('key', 5).work('tick');
      self.ctx.pipe(whenOpen('value'), () => self.work('piped'));
    };
    await run(processor, prepare, watched);
    processor.tell.wait('busy');
    await kit.settle();
    for (const item of range(3)) processor.tell.work(item);
    await kit.settle();
    await system.stop(watched);
    await kit.advance(5);
    await open('value');
    await open('busy');
    expect(done).toEqual([0, 1, 2, 'told of watched', 'tick', 'piped']);
  });

  scenario(
    'reports each crossing of 70% once',
    async ({ kit, spawn, open, highWater }) => {
      const processor = await spawn({ mailbox: 'ten' });
      for (const [round, count] of [6, 20, 7].entries()) {
        processor.tell.wait(round);
        await kit.settle();
        for (const item of range(count)) processor.tell.work(item);
        await kit.settle();
        expect(highWater).toEqual(Array(round).fill({ actor: processor, size: 7, capacity: 10 }));
        await open(round);
      }
    },
    'ten { mailbox-type = bounded, mailbox-capacity = 10 }',
  );
});

describe.each(['three', 'evicting'])('flooding the mailbox %s never hangs, and accounts for all', (mailbox) => {
  const flooderClass = (counts) =>
    class Flooder extends Actor {
      flood(target) {
        counts.handled++;
        for (const _ of range(counts.sent < 2000 ? 8 : 0)) {
          counts.sent++;
          target.tell.flood(this.ctx.self);
        }
      }
    };

  for (const self of [false, true]) {
    scenario(
      self ? 'by its own actor' : 'by two actors at once',
      async ({ kit, spawn, places, dead }) => {
        const counts = { sent: 2, handled: 0 };
        const Flooder = flooderClass(counts);
        const first = await spawn({ mailbox }, Flooder);
        const second = self ? first : await spawn({ mailbox, dispatcher: places.second }, Flooder);
        first.tell.flood(second);
        second.tell.flood(first);
        await kit.settle();
        expect(counts.sent).toBeGreaterThanOrEqual(2000);
        expect(dead.length).toBeGreaterThan(0);
        expect(counts.handled + dead.length).toBe(counts.sent);
      },
      `${EVICTING}\ncorecast.wire.ring-size = 1KiB`,
    );
  }
});

describe('push', () => {
  for (const mailbox of ['three', 'evicting', 'windowed']) {
    scenario(
      `waits for room in ${mailbox}, in order, and drops nothing`,
      async ({ kit, spawnBusy, open, done, dead }) => {
        const processor = await spawnBusy({ mailbox });
        const pushes = range(5).map((item) => outcomeOf(processor.push.work(item)));
        await kit.settle();
        expect(states(pushes)).toEqual(['resolved', 'resolved', 'resolved', 'pending', 'pending']);
        await open('busy');
        expect(pushes).toEqual(Array(5).fill({ state: 'resolved', value: undefined }));
        expect([done, dead]).toEqual([range(5), []]);
      },
      `${EVICTING}\nwindowed.push-window = 3`,
    );
  }

  scenario('rejects past mailbox-push-timeout-time', async ({ kit, spawnBusy, open, done, dead }) => {
    const processor = await spawnBusy({ mailbox: 'three' });
    const last = range(4).map((item) => outcomeOf(processor.push.work(item)))[3];
    await kit.advance(999);
    expect(last.state).toBe('pending');
    await kit.advance(1);
    expect(last.error).toBeInstanceOf(MailboxFullError);
    await open('busy');
    expect([done, dead]).toEqual([range(3), ['3 mailbox-full']]);
  });

  for (const [time, state] of [
    ['0s', 'MAILBOX_FULL'],
    ['infinite', 'pending'],
    ['-1s', 'pending'],
  ]) {
    scenario(
      `with a push timeout of ${time} is ${state}, whatever ask-timeout says`,
      async ({ kit, spawnBusy }) => {
        const processor = await spawnBusy({ mailbox: 'three' });
        const last = range(4).map((item) => outcomeOf(processor.push.work(item)))[3];
        await kit.advance(state === 'pending' ? 3_600_000 : 0);
        expect(states([last])).toEqual([state]);
      },
      `three.mailbox-push-timeout-time = ${time}`,
    );
  }

  scenario('is taken back by its signal, and rejected by a stop', async ({ kit, system, spawnBusy, dead }) => {
    const [processor, controller] = [await spawnBusy({ mailbox: 'three' }), new AbortController()];
    for (const item of range(3)) processor.tell.work(item);
    const pushes = [processor.with({ signal: controller.signal }).push.work(3), processor.push.work(4)].map(outcomeOf);
    await kit.settle();
    controller.abort('enough');
    await kit.settle();
    void system.stop(processor);
    await kit.settle();
    expect([pushes[0].error, pushes[1].code]).toEqual(['enough', 'ACTOR_STOPPED']);
    expect(dead).toEqual(['3 asker-gave-up', '0 stopped', '1 stopped', '2 stopped', '4 stopped']);
  });

  scenario('keeps a fast producer within the capacity of its consumer', async ({ spawn, spawnSecond, run, done }) => {
    const [consumer, producer] = [await spawn({ mailbox: 'three' }), await spawnSecond()];
    const produce = async (_, target) => {
      let lead = 0;
      for (const item of range(200)) {
        await target.push.work(item);
        lead = Math.max(lead, item + 1 - done.length);
      }
      return lead;
    };
    expect(await run(producer, produce, consumer)).toBeLessThanOrEqual(3);
    expect(done).toEqual(range(200));
  });

  scenario('has the failure of its detached work logged, as a tell has', async ({ kit, spawn, logs }) => {
    class FailsDetached extends Actor {
      work() {
        return this.ctx.detach(Promise.reject(new Error('unheard')));
      }
    }
    await (await spawn({}, FailsDetached)).push.work();
    await kit.settle();
    expect(logs).toEqual([expect.stringMatching(/^error .*work\(\): unheard/)]);
  });
});
