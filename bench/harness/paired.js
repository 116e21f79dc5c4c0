/**
 * For differences that are smaller than the noise between processes. Two sides take turns in short bursts, and each
 * burst is held only against its neighbour, which met nearly the same machine.
 */
import { sum } from './measure.js';
import { median } from './statistics.js';

const rateOf = ({ operations, wallMs }) => operations / wallMs;

/** A side is a function from `{ warmUpMs, measureMs }` to a sample. Returns the pairs of samples after the warm-up. */
export async function alternate({ warmUpMs, measureMs, burstMs }, first, second) {
  const burst = { warmUpMs: 0, measureMs: burstMs };
  const pairsFor = async (ms) => {
    const [pairs, end] = [[], performance.now() + ms];
    do {
      // A B, B A: a steady drift favours neither.
      pairs.push([await first(burst), await second(burst)], [await second(burst), await first(burst)].reverse());
    } while (performance.now() < end);
    return pairs;
  };
  await pairsFor(warmUpMs);
  return pairsFor(measureMs);
}

/**
 * Joins several results of `alternate` into a sample of the second side. Its `pairedRatio` is the first side's speed
 * over the second's: the median of each result's pairs, and then the geometric mean, in which an order's bias cancels.
 */
export function pairedSample(duels) {
  const ratios = duels.map((pairs) => median(pairs.map(([first, second]) => rateOf(first) / rateOf(second))));
  const total = (key) => sum(duels.flat().map(([, second]) => second[key]));
  return {
    operations: total('operations'),
    wallMs: total('wallMs'),
    cpuMs: total('cpuMs'),
    pairedRatio: Math.exp(sum(ratios.map(Math.log)) / ratios.length),
  };
}
