import { describe, expect } from 'vitest';
import { outcomeOf, range } from '../fixtures/helpers.js';
import { scenario } from '../fixtures/simulated-processors.js';

const SMALL = 'corecast.actor.mailbox-memory = 2MiB';
const KiB = (count) => new Uint8Array(count * 1024);

async function timeOut(kit, ref, item) {
  const outcome = outcomeOf(ref.with({ timeout: 10 }).ask.work(item));
  await kit.advance(10);
  expect(outcome.code).toBe('ASK_TIMEOUT');
}

describe('an ask that is given up while no other message waits', () => {
  scenario(
    'leaves its thread as much memory as it had before',
    async ({ kit, spawn, open }) => {
      const [slow, neighbour] = [await spawn(), await spawn()];
      for (const round of range(30)) {
        slow.tell.wait(`round ${round}`);
        await kit.settle();
        for (const _attempt of range(2)) await timeOut(kit, slow, KiB(100));
        await open(`round ${round}`);
        expect(await Promise.all(range(5).map(() => neighbour.ask.name(KiB(100))))).toHaveLength(5);
      }
    },
    SMALL,
  );

  scenario(
    'takes no room from the messages that follow it',
    async ({ kit, spawnBusy, open, done }) => {
      const processor = await spawnBusy();
      await timeOut(kit, processor, KiB(1200));
      processor.tell.work('next');
      await kit.settle();
      await open('busy');
      expect(done).toEqual(['next']);
    },
    SMALL,
  );

  scenario('no longer counts as queued', async ({ kit, system, spawnBusy }) => {
    await timeOut(kit, await spawnBusy(), 'late');
    expect((await system.stats()).mailboxes).toEqual([]);
  });
});
