/**
 * The workloads that need only "call a function on another thread", written once for every contender.
 *
 * `job.library` is the contender's module. Its `open({ task, threads, depth })` gives `{ call(value), close() }`,
 * where `task` names a function of tasks.js, and `depth` is how many calls a thread may be handed at a time. The
 * workloads that need them also use `callUrgently(value)` and `callWithSignal(value, signal)`.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { check, repeat, stopwatch, sum, times } from '../harness/measure.js';
import { callMany, timeEchoes, timeRefusals } from './echo.js';
import { measurePaced } from './pace.js';
import { seeded } from './random.js';
import { burn } from './tasks.js';

/** The time that the compiler and the garbage collector get to finish their start-up work. */
const SETTLE_MS = 300;

export const loadLibrary = ({ library }) => import(new URL(`../${library}`, import.meta.url));

async function withPool(job, task, measure) {
  const { threads, depth } = job;
  const pool = await (await loadLibrary(job)).open({ ...job, task });
  // No thread should still be starting when the clock does.
  await Promise.allSettled(times(threads * depth * 2, () => pool.call(1)));
  const sample = await measure(pool.call, pool);
  await pool.close();
  return sample;
}

export function echoes(job) {
  return withPool(job, 'echo', (call) => timeEchoes(job, call));
}

export function delayedEchoes(job) {
  return withPool(job, 'echoLater', (call) => timeEchoes(job, call));
}

export function refusals(job) {
  return withPool(job, 'refuse', (call) => timeRefusals(job, call));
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

export function urgentCalls(job) {
  const { taskMs, inFlight } = job;
  return withPool(job, 'occupy', async (call, { callUrgently }) => {
    let saturating = true;
    const load = times(inFlight, async () => {
      while (saturating) check(await call(taskMs), taskMs);
    });
    const random = seeded(13);
    const figures = await measurePaced(job, async (count) => {
      const latencies = [];
      // A call does not wait for the last one's answer, which would always send it at the start of a task.
      while (latencies.length < count) {
        await sleep(taskMs + random(taskMs));
        latencies.push(timeEmptyCall(callUrgently));
      }
      return Promise.all(latencies);
    });
    saturating = false;
    await Promise.all(load);
    return { operations: job.paced, ...figures };
  });
}

export function cancelledLoops(job) {
  return withPool(job, 'occupy', async (_, pool) => {
    const figures = await measurePaced(job, async (count) => {
      const latencies = [];
      while (latencies.length < count) latencies.push(await timeCancel(job, pool));
      return latencies;
    });
    return { operations: job.paced, ...figures };
  });
}

async function timeCancel({ taskMs, abortAfterMs }, { call, callWithSignal }) {
  const controller = new AbortController();
  const outcome = callWithSignal(taskMs, controller.signal).catch(({ name }) => name);
  await sleep(abortAfterMs);
  const latency = await timeEmptyCall((value) => {
    controller.abort();
    return call(value);
  });
  if ((await outcome) !== 'AbortError') throw new Error(`Wrong result: the loop ended with ${await outcome}`);
  return latency;
}

async function timeEmptyCall(call) {
  const start = performance.now();
  check(await call(0), 0);
  return performance.now() - start;
}

/** The library's import is part of the time, and is also given alone. */
export async function startUp(job) {
  const read = stopwatch();
  const { open } = await loadLibrary(job);
  const importMs = read().wallMs;
  const pool = await open({ ...job, task: 'echo' });
  check(await pool.call(42), 42);
  await pool.close();
  return { operations: 1, ...read(), importMs };
}

export function idle(job) {
  return withPool(job, 'echo', async (call) => {
    await callMany(job.warmUpCalls, 1, call);
    await sleep(SETTLE_MS);
    const read = stopwatch();
    await sleep(job.measureMs);
    const spent = read();
    check(await call(42), 42);
    return { operations: 0, ...spent };
  });
}
