import { setTimeout as sleep } from 'node:timers/promises';
import { Actor, ActorSystem } from 'corecast';
import { check, stopwatch } from '../harness/measure.js';
import { percentile } from '../harness/statistics.js';

/** Longer than a process must live for its death not to count as part of a crash loop, which is backed off. */
const LIFE_MS = 60;

const CONFIG = {
  corecast: { loglevel: 'off', 'thread-restart-backoff': { min: '10ms', max: `${LIFE_MS - 10}ms` } },
  isolated: { isolation: 'process' },
};

export class Resident extends Actor {
  static module = import.meta.url;

  pid() {
    return process.pid;
  }
}

export async function crashes(job) {
  const system = await ActorSystem.start({ config: CONFIG });
  const resident = system.spawn(Resident, { dispatcher: 'isolated' });
  const latencies = [];
  let pid = await resident.ask.pid();
  const read = stopwatch();
  while (latencies.length < job.crashes) {
    await sleep(LIFE_MS);
    const start = performance.now();
    process.kill(pid, 'SIGKILL');
    const next = await resident.ask.pid().catch(() => resident.ask.pid());
    latencies.push(performance.now() - start);
    check(Number(next !== pid), 1);
    pid = next;
  }
  const spent = read();
  await system.terminate();
  return { operations: job.crashes, ...spent, p50Ms: percentile(latencies, 50) };
}
