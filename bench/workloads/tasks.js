/** The functions that pools run. Every pool's workers load this file, so it imports nothing. */

export function echo(value) {
  return value;
}

export function refuse(cause) {
  throw new Error('Refused', { cause });
}

/** A fixed amount of work. Unlike a wait on the clock, it takes longer when something else takes the core. */
export function burn(steps) {
  let state = 1;
  for (let step = 0; step < steps; step++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
  }
  return state & 0xffff;
}

/** Keeps the thread busy for a known time, from which the ideal schedule can be calculated. */
export function occupy(ms) {
  const end = performance.now() + ms;
  while (performance.now() < end) burn(100);
  return ms;
}

/** The steps of `burn` in a millisecond, at best. The runner measures it once, so that all contenders do equal work. */
export function measurePace() {
  const steps = 200_000;
  let bestMs = Infinity;
  for (let trial = 0; trial < 50; trial++) {
    const start = performance.now();
    burn(steps);
    bestMs = Math.min(bestMs, performance.now() - start);
  }
  return Math.round(steps / bestMs);
}
