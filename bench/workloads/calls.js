/**
 * The workloads that need only "call a function on another thread", written once for every contender.
 *
 * `job.load()` imports the contender's module. Its `open({ task, threads, depth })` gives `{ call(value), close() }`,
 * where `task` names a function of tasks.js, and `depth` is how many calls a thread may be handed at a time.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { check, repeat, stopwatch, sum, sumBelow, times } from '../harness/measure.js';
import { seeded } from './random.js';
import { burn } from './tasks.js';

/** The time that the compiler and the garbage collector get to finish their start-up work. */
const SETTLE_MS = 300;

/** Makes `calls` calls, `inFlight` at a time, and adds up the answers. */
export async function callMany(calls, inFlight, call) {
  let [next, total] = [0, 0];
  const lane = async () => {
    while (next < calls) {
      const answer = await call(next++);
      total += answer;
    }
  };
  await Promise.all(times(inFlight, lane));
  return total;
}

async function withPool({ load, threads, depth, router }, task, measure) {
  const pool = await (await load()).open({ task, threads, depth, router });
  // No thread should still be starting when the clock does.
  await callMany(threads * depth * 2, threads * depth, () => pool.call(1));
  const sample = await measure(pool.call);
  await pool.close();
  return sample;
}

export function roundTrips(job) {
  const { calls, inFlight } = job;
  const batch = { operations: calls, answer: sumBelow(calls) };
  return withPool(job, 'echo', (call) => repeat(job, batch, () => callMany(calls, inFlight, call)));
}

function burnEvenly(job, calls, call) {
  const steps = Math.round(job.taskMs * job.pace);
  const batch = { operations: calls, answer: calls * burn(steps) };
  return repeat(job, batch, () => callMany(calls, job.inFlight, () => call(steps)));
}

export function evenTasks(job) {
  return withPool(job, 'burn', (call) => burnEvenly(job, job.tasksPerThread * job.threads, call));
}

export function evenTasksOnOneThread(job) {
  return burnEvenly(job, job.tasksPerThread, burn);
}

function unevenDurations({ tasksPerThread, threads }) {
  const random = seeded(7);
  return times(tasksPerThread * threads, () => 1 + random(100));
}

export function unevenTasks(job) {
  const durations = unevenDurations(job);
  const once = { warmUpMs: 0, measureMs: 0 };
  return withPool(job, 'occupy', (call) =>
    repeat(once, { operations: 1, answer: sum(durations) }, () =>
      callMany(durations.length, durations.length, (index) => call(durations[index])),
    ),
  );
}

/** No schedule can beat this. */
export function idealMakespan(job) {
  const durations = unevenDurations(job);
  return { operations: 1, wallMs: Math.max(sum(durations) / job.threads, ...durations) };
}

export async function startUp({ load }) {
  const readImport = stopwatch();
  const { open } = await load();
  const importMs = readImport().wallMs;
  const read = stopwatch();
  const pool = await open({ task: 'echo', threads: 1, depth: 1 });
  check(await pool.call(42), 42);
  await pool.close();
  return { operations: 1, ...read(), importMs };
}

/** Makes `perSecond` calls a second, which may be none. */
export function lightLoad(job) {
  const { perSecond, measureMs, warmUpCalls } = job;
  const calls = Math.round((perSecond * measureMs) / 1000);
  return withPool(job, 'echo', async (call) => {
    await callMany(warmUpCalls, 1, call);
    await sleep(SETTLE_MS);
    const read = stopwatch();
    const start = performance.now();
    const until = (ms) => sleep(Math.max(0, start + ms - performance.now()));
    for (let index = 0; index < calls; index++) {
      await until((index * 1000) / perSecond);
      check(await call(index), index);
    }
    await until(measureMs);
    const sample = { operations: calls, ...read() };
    check(await call(42), 42);
    return sample;
  });
}
