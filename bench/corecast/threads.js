/** More threads than cores: blocked ones, busy ones and silent ones. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Actor } from 'corecast';
import { CORES } from '../harness/machine.js';
import { check, repeat, stopwatch, sumBelow, times } from '../harness/measure.js';
import { percentile } from '../harness/statistics.js';
import { callMany } from '../workloads/echo.js';
import { burn } from '../workloads/tasks.js';
import { Coordinator, NumberedChild } from './coordinator.js';
import { spawnOnEachThread } from './each-thread.js';
import { Tasks } from './pool.js';
import { withSystem } from './system.js';

function dispatcherOf(threads) {
  return { 'fork-join-executor': { 'parallelism-min': threads, 'parallelism-max': threads } };
}

export class Blocker extends Actor {
  static module = import.meta.url;
  #word = new Int32Array(new SharedArrayBuffer(4));

  /** Holds the thread without using the core, as a synchronous read does. */
  block(ms) {
    Atomics.wait(this.#word, 0, 0, ms);
  }
}

/** Asks on a timer, whether or not the last answer has come: waiting for it would leave a stall out of the count. */
async function askSteadily(ref, { measureMs, everyMs }) {
  const timedAsk = async (value) => {
    const start = performance.now();
    check(await ref.ask.echo(value), value);
    return performance.now() - start;
  };
  const asks = [];
  for (const end = performance.now() + measureMs; performance.now() < end; await sleep(everyMs)) {
    asks.push(timedAsk(asks.length));
  }
  return asks;
}

export function bulkhead(job) {
  const { blockers, blockMs, dispatcher } = job;
  return withSystem(async (system) => {
    const responder = system.spawn(Tasks);
    const refs = times(blockers, () => system.spawn(Blocker, { dispatcher }));
    await Promise.all(refs.map((ref) => system.ready(ref)));
    await callMany(2000, 1, (index) => responder.ask.echo(index));

    let blocking = true;
    const blocked = refs.map(async (ref) => {
      while (blocking) await ref.ask.block(blockMs);
    });
    await sleep(job.warmUpMs);
    const read = stopwatch();
    const asks = await askSteadily(responder, job);
    blocking = false;
    const latencies = await Promise.all(asks);
    const spent = read();
    await Promise.all(blocked);
    return { operations: asks.length, ...spent, p50Ms: percentile(latencies, 50), p99Ms: percentile(latencies, 99) };
  });
}

/** Has a child on each thread of the `busy` dispatcher, and sends tokens round them. */
export class TokenRing extends Coordinator {
  static module = import.meta.url;
  #members = [];

  async form(threads, steps) {
    const members = await spawnOnEachThread(this.ctx, TokenPasser, {
      args: [0, { steps }],
      dispatcher: 'busy',
      threads,
    });
    await Promise.all(members.map((member, id) => member.ask.link(members[(id + 1) % threads])));
    this.#members = members;
  }

  begin({ tokens, hops }) {
    for (let token = 0; token < tokens; token++) this.#members[token % this.#members.length].tell.carry(hops, 0);
    return this.gather(tokens);
  }
}

export class TokenPasser extends NumberedChild {
  static module = import.meta.url;
  #next;

  link(next) {
    this.#next = next;
  }

  carry(hops, total) {
    const carried = total + burn(this.sizes.steps);
    if (hops === 1) this.ctx.parent.tell.report(carried);
    else this.#next.tell.carry(hops - 1, carried);
  }
}

export function busyThreads(job) {
  const { threads, tokens, hops, pollTime } = job;
  const warmUpMs = job.warmUpMs * (job.warmsUpEachThread ? Math.max(1, threads / CORES) : 1);
  const steps = Math.round(job.taskMs * job.pace);
  const batch = { operations: tokens * hops, answer: tokens * hops * burn(steps) };
  const measure = async (system) => {
    const ring = system.spawn(TokenRing, { dispatcher: 'main' });
    await ring.ask.form(threads, steps);
    return repeat({ ...job, warmUpMs }, batch, () => ring.ask.run({ tokens, hops }));
  };
  const wire = pollTime === undefined ? {} : { 'poll-time': pollTime };
  return withSystem(measure, { busy: dispatcherOf(threads), corecast: { wire } });
}

export class SilentSender extends Actor {
  static module = import.meta.url;

  greet(ref) {
    return ref.ask.echo(1);
  }
}

export function silentRings(job) {
  const { silent, calls } = job;
  const measure = async (system) => {
    const responder = system.spawn(Tasks);
    // Each ring into the two threads that are timed is used once, so that it certainly exists.
    const senders =
      silent > 0 ? await spawnOnEachThread(system, SilentSender, { dispatcher: 'silent', threads: silent }) : [];
    check(await callMany(silent, silent, (index) => senders[index].ask.greet(responder)), silent);
    await system.ready(responder);
    const askAll = () => callMany(calls, 1, (index) => responder.ask.echo(index));
    return repeat(job, { operations: calls, answer: sumBelow(calls) }, askAll);
  };
  return withSystem(measure, { silent: dispatcherOf(Math.max(1, silent)) });
}
