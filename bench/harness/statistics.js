const ascending = (values) => values.toSorted((a, b) => a - b);

export function median(values) {
  const sorted = ascending(values);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

/** By nearest rank, so that the answer is a value that was seen. */
export function percentile(values, percent) {
  return ascending(values)[Math.max(0, Math.ceil((percent * values.length) / 100) - 1)];
}

/** `spread` is half the range, as a share of the median. A single value has none. */
export function summarize(values) {
  const [min, middle, max] = [Math.min(...values), median(values), Math.max(...values)];
  const spread = values.length > 1 && middle !== 0 ? (max - min) / 2 / Math.abs(middle) : undefined;
  return { median: middle, min, max, spread };
}

/**
 * The two values between which the true median lies, with 95% confidence or more, whatever their distribution: each
 * value is below it as often as a coin shows heads. Fewer than six are too few.
 */
export function medianInterval(values) {
  const sorted = ascending(values);
  const { length } = sorted;
  // As a logarithm, since the chance of a thousand heads is too small for a number.
  let [outside, chance, logOfNext] = [-1, 0, -length];
  while (chance + 2 ** logOfNext <= 0.025) {
    chance += 2 ** logOfNext;
    outside++;
    logOfNext += Math.log2((length - outside) / (outside + 1));
  }
  return outside < 0 ? undefined : [sorted[outside], sorted[length - 1 - outside]];
}
