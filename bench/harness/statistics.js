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
