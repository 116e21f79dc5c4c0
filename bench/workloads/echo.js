/** Times anything that sends a value and gives back its copy. */
import { check, repeat, times } from '../harness/measure.js';
import { atServerPace, measurePaced } from './pace.js';
import { checkCopy, valuesOf } from './payloads.js';

/** Makes `calls` calls, `inFlight` at a time, and adds up what `read` gives for the answers. */
export async function callMany(calls, inFlight, call, read = (answer) => answer) {
  let [next, total] = [0, 0];
  const lane = async () => {
    while (next < calls) {
      const answer = await call(next++);
      total += read(answer);
    }
  };
  await Promise.all(times(inFlight, lane));
  return total;
}

/** Batches of `calls` echoes of `payload`, `inFlight` at a time; and then `paced` single ones at a server's pace. */
export async function timeEchoes(job, echo) {
  const { payload, calls, inFlight = 1 } = job;
  const { valueAt, probe, checksum } = valuesOf(payload);
  const echoAt = (index) => echo(valueAt(index));
  const batch = { operations: calls, answer: checksum(calls) };
  const backToBack = await repeat(job, batch, () => callMany(calls, inFlight, echoAt, probe));

  const paced = await measurePaced(job, async (count) => {
    const latencies = [];
    for await (const index of atServerPace(count)) {
      const start = performance.now();
      const copy = await echoAt(index);
      latencies.push(performance.now() - start);
      check(probe(copy), probe(valueAt(index)));
    }
    return latencies;
  });
  // A full comparison costs more than the call, so it is made once, off the clock.
  checkCopy(await echoAt(1), valueAt(1));
  return { ...backToBack, ...paced };
}

/** The same, for a call that rejects with the value: as `details` in corecast, and elsewhere as `cause`. */
export function timeRefusals(job, call) {
  const notRefused = () => Promise.reject(new Error('Wrong result: the call was not refused'));
  const valueIn = (error) => error.details ?? error.cause ?? Promise.reject(error);
  return timeEchoes(job, (value) => call(value).then(notRefused, valueIn));
}

/** Returns a function that gives each of `ids` entity ids in turn. */
export function idsInTurn({ ids }) {
  const all = times(ids, (index) => `user-${index}`);
  let given = 0;
  return () => all[given++ % ids];
}
