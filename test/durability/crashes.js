import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { audit } from './audit.js';
import { Client } from './client.js';
import { Service } from './service.js';

const SEED = Number(process.env.CRASH_SEED ?? 1);
const PHASES = ['opening', 'load', 'recovery', 'load', 'load'];

/**
 * Kills one process after another on one database, and then audits it. The seed picks how far into its phase each kill
 * comes: while the store opens, while the entities recover, or under load.
 *
 * @param afterKill waits for a server to finish what the dead process has asked of it
 */
export async function survivesKills({ settings, afterKill }, kills) {
  const client = new Client();
  const fractions = fc.sample(fc.noBias(fc.nat(999)), { seed: SEED, numRuns: kills }).map((each) => each / 1000);
  /** How long each phase took when it last ran to its end. */
  const tookMs = { opening: 50, recovery: 50 };
  const cutOff = [];
  let next = new Service(settings);

  for (const [life, fraction] of fractions.entries()) {
    const service = next;
    await service.call('ping');
    // It loads meanwhile, and leaves the database alone until it is called.
    next = new Service(settings);
    const first = client.commands.length;
    const phase = PHASES[life % PHASES.length];
    const reach = async (name, work) => {
      const start = performance.now();
      await (name === phase ? Promise.race([work, sleep(fraction * tookMs[name])]) : work);
      if (name !== phase) tookMs[name] = performance.now() - start;
      return name !== phase;
    };

    let unload;
    if (await reach('opening', service.call('open'))) {
      unload = client.load(service);
      const recovered = Promise.all([service.call('project'), client.acknowledges(1)]);
      if (await reach('recovery', recovered)) {
        await client.acknowledges(Math.floor(fraction * 80));
        // Or every kill would come just after a commit.
        await sleep((fraction * 1000) % 10);
      }
    }
    expect(await service.kill()).toBe('SIGKILL');
    await unload?.();
    await afterKill?.();
    expect(service.logs.items, `the warnings of life ${life}`).toEqual([]);
    cutOff.push([...client.commands.keys()].filter((command) => command >= first && client.commands[command].error));
  }

  expect(client.errors.filter(({ code }) => code !== 'GONE')).toEqual([]);
  await next.call('open');
  await next.call('project');
  const stored = await audit(next, client);
  return {
    acknowledged: client.acknowledged,
    storedUnanswered: stored.size - client.acknowledged,
    killsWithCommandsUnderWay: cutOff.filter((commands) => commands.length > 0).length,
    killsBetweenCommitAndAnswer: cutOff.filter((commands) => commands.some((command) => stored.has(command))).length,
  };
}
