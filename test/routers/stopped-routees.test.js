import { describe, expect } from 'vitest';
import { needsChannel, outcomeOf, range } from '../fixtures/helpers.js';
import { scenario } from '../fixtures/simulated-processors.js';

describe('a message for a routee that has stopped', () => {
  for (const [router, extra] of [
    ['round-robin', () => undefined],
    ['balancing', needsChannel],
  ]) {
    async function sendToStopped({ kit, pool }) {
      const ref = await pool({ router, size: 1 });
      ref.tell.quit();
      await kit.settle();
      const asks = range(3).map((item) => outcomeOf(ref.ask.work(item, extra())));
      await kit.settle();
      return [ref, asks];
    }

    scenario(`in a ${router} pool waits for its replacement`, async (sim) => {
      await sendToStopped(sim);
      await sim.kit.advance(100);
      expect([sim.done, sim.dead]).toEqual([range(3), []]);
    });

    scenario(`in a ${router} pool is a dead letter if the pool stops first`, async (sim) => {
      const [ref, asks] = await sendToStopped(sim);
      await sim.system.stop(ref);
      await sim.kit.settle();
      expect(asks.map(({ code }) => code)).toEqual(Array(3).fill('ACTOR_STOPPED'));
    });
  }
});

describe('a group of given refs', () => {
  const names = (group) => Promise.all(range(30).map((hashKey) => group.with({ hashKey }).ask.name()));
  const members = ({ spawn }) => Promise.all(['a', 'b', 'c'].map((name) => spawn({ name })));

  for (const router of ['round-robin', 'random', 'consistent-hashing']) {
    scenario(`goes on without a member that has stopped, by ${router}`, async (sim) => {
      const { kit, system } = sim;
      const refs = await members(sim);
      const group = system.group(refs, { router });
      const before = await names(group);
      await system.stop(refs[1]);
      const after = await names(group);
      expect(new Set(after)).toEqual(new Set(['a', 'c']));
      if (router === 'consistent-hashing')
        expect(after.map((name, i) => (before[i] === 'b' ? 'b' : name))).toEqual(before);

      await Promise.all(refs.map((ref) => system.stop(ref)));
      await kit.settle();
      await expect(names(group)).rejects.toMatchObject({ code: 'NO_ROUTEE' });
    });
  }
});
