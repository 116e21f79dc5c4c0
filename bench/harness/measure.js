/**
 * Timing and checking, inside a contender's process. A contender returns a *sample*: `{ operations, wallMs, cpuMs }`,
 * and any other figure that `report/metrics.js` knows.
 */
import { inspect } from 'node:util';

/** Returns a function that reads the time since this call. CPU time is that of all the process's threads. */
export function stopwatch() {
  const cpuBefore = process.cpuUsage();
  const start = performance.now();
  return () => {
    const wallMs = performance.now() - start;
    const { user, system } = process.cpuUsage(cpuBefore);
    return { wallMs, cpuMs: (user + system) / 1000 };
  };
}

/** Whole numbers must be equal. A fraction may differ in its last digits, as sums in another order do. */
export function check(actual, expected) {
  const tolerance = Number.isInteger(expected) ? 0 : Math.abs(expected) * 1e-9;
  if (typeof actual === 'number' && Math.abs(actual - expected) <= tolerance) return;
  throw new Error(`Wrong result: expected ${expected}, got ${inspect(actual)}`);
}

/**
 * Repeats a batch to warm up, and then against the clock, and checks every answer. All contenders get the same batch,
 * and so queues of the same depth; a faster one just gets through more of them.
 */
export async function repeat({ warmUpMs, measureMs }, { operations, answer }, batch) {
  for (const end = performance.now() + warmUpMs; performance.now() < end; ) check(await batch(), answer);
  const read = stopwatch();
  const end = performance.now() + measureMs;
  let batches = 0;
  do {
    check(await batch(), answer);
    batches++;
  } while (performance.now() < end);
  return { operations: batches * operations, ...read() };
}

export function sum(numbers) {
  return numbers.reduce((total, each) => total + each, 0);
}

/** `[make(0), make(1), …]` */
export function times(count, make) {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** 0 + 1 + … + (count − 1) */
export function sumBelow(count) {
  return (count * (count - 1)) / 2;
}
