import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Actor } from '@corecast/core';
import { TestKit } from '@corecast/testkit';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { startKit } from './fixtures/kit.js';
import { race } from './fixtures/programs/race.js';

afterEach(() => vi.unstubAllEnvs());

function runNode(args, env = {}) {
  const cwd = fileURLToPath(new URL('fixtures/programs', import.meta.url));
  return new Promise((resolve) => {
    execFile(process.execPath, args, { cwd, env: { PATH: process.env.PATH, ...env } }, (error, stdout, stderr) => {
      resolve({ failed: error !== null, stdout, stderr });
    });
  });
}

const printedSeeds = (text) =>
  Array.from(text.matchAll(/replay with CORECAST_SEED=(\d+)/g), ([, seed]) => Number(seed));
const SEEDS = Array.from({ length: 20 }, (_, index) => index);

describe('a seed', () => {
  test('picks the interleaving, and replays it exactly, also beside other kits', async () => {
    const orders = [];
    for (const seed of SEEDS) orders.push(await race(seed));
    expect(new Set(orders.map(String)).size).toBeGreaterThan(SEEDS.length / 2);
    expect(await Promise.all(SEEDS.map(race))).toEqual(orders);
  });

  test('replays in another process, from CORECAST_SEED', async () => {
    const { stdout } = await runNode(['prints-race.js'], { CORECAST_SEED: '42' });
    expect(JSON.parse(stdout)).toEqual(await race(42));
  });

  test('never decides whether a message sent after a real pause arrives', async () => {
    let arrive;
    class Pinger extends Actor {
      ping(other, left) {
        if (left > 0) other.tell.ping(this.ctx.self, left - 1);
      }

      call() {
        arrive(this.ctx.self.path);
      }
    }
    for (const seed of SEEDS) {
      const kit = await startKit({ seed });
      const pingers = [kit.system.spawn(Pinger), kit.system.spawn(Pinger)];
      for (const pinger of [...pingers, ...pingers, ...pingers]) {
        pingers[0].tell.ping(pingers[1], 5);
        await kit.settle();
        // Node delivers the exchange's wake-ups late. After them, only the tell itself can start the simulation again.
        await setTimeout(2);
        const arrival = new Promise((resolve) => {
          arrive = resolve;
        });
        pinger.tell.call();
        expect(await arrival).toBe(pinger.path);
      }
    }
  });

  test('can let a message through a third actor overtake a direct one', async () => {
    class Forwarder extends Actor {
      forward(to) {
        to.tell.indirect();
      }

      send(via, to) {
        to.tell.direct();
        via.tell.forward(to);
      }
    }
    const firsts = new Set();
    for (let seed = 0; seed < 500 && firsts.size < 2; seed++) {
      const kit = await startKit({ seed });
      const probe = kit.probe();
      kit.system.spawn(Forwarder).tell.send(kit.system.spawn(Forwarder), probe.ref);
      firsts.add((await probe.expect()).method);
    }
    expect([...firsts].sort()).toEqual(['direct', 'indirect']);
  });

  test('comes from the options, or else from CORECAST_SEED, or else is drawn once for the process', async () => {
    vi.stubEnv('CORECAST_SEED', '8');
    expect([(await startKit({ seed: 0 })).seed, (await startKit()).seed]).toEqual([0, 8]);
    vi.stubEnv('CORECAST_SEED', '');
    expect((await startKit()).seed).toBe((await startKit()).seed);
  });

  test('must be a whole number', async () => {
    await expect(TestKit.start({ seed: 1.5 })).rejects.toThrow('seed must be a whole number');
    vi.stubEnv('CORECAST_SEED', 'abc');
    await expect(TestKit.start()).rejects.toThrow('CORECAST_SEED must be a whole number, not "abc"');
  });

  test.each([
    ['auto', 4],
    [2, 2],
  ])('means the same on every machine: cores = %s gives %i threads', async (cores, threads) => {
    const kit = await startKit({ config: { corecast: { cores } } });
    await kit.system.ready(kit.system.pool(class Idle extends Actor {}));
    expect((await kit.system.stats()).threads).toHaveLength(1 + threads);
  });
});

describe('the seed is printed', () => {
  test('under vitest for each test that fails, and for no other', async () => {
    const vitest = join(dirname(createRequire(import.meta.url).resolve('vitest/package.json')), 'vitest.mjs');
    const { failed, stderr } = await runNode([vitest, 'run'], { NO_COLOR: '1' });
    expect([failed, printedSeeds(stderr)]).toEqual([true, [12, 15, 17, 18]]);
  });

  test('under any other runner when the process fails, and not when it passes', async () => {
    const [failing, passing] = [await runNode(['node-runner.js', 'fail']), await runNode(['node-runner.js', 'pass'])];
    expect(printedSeeds(failing.stderr)).toEqual([Number(/drew (\d+)/.exec(failing.stdout)[1])]);
    expect([passing.failed, passing.stderr]).toEqual([false, '']);
  });
});
