/** Turns a case's samples into figures, and holds them against its goals. */
import { summarize } from '../harness/statistics.js';
import { digits, METRICS } from './metrics.js';

/** A contender's median, range and spread; or nothing, if it has no such figure. */
export function figureOf(contender, metric) {
  const values = contender.samples.map(METRICS[metric].of).filter(Number.isFinite);
  return values.length === 0 ? undefined : summarize(values);
}

/** How many times better `value` is than `other`. */
export function lead(metric, value, other) {
  return METRICS[metric].higherIsBetter ? value / other : other / value;
}

export function ratioText(ratio) {
  return Number.isFinite(ratio) ? `${digits(ratio)} ×` : '';
}

/**
 * A goal is about the contender `of`, by default the first.
 * - `{ versus, atLeast }`: it is at least so many times better than the best of the contenders in `versus`.
 * - `{ versus, atMost }`: it costs at most so many times what the best of them does.
 * - `{ atMost }` or `{ atLeast }`: its own figure is at most, or at least, this.
 *
 * `met` is undefined if a figure is missing: beating the peers that happened to run proves nothing.
 */
export function judge(result, { of = result.contenders[0].name, versus, atLeast, atMost }) {
  const { metric, contenders } = result;
  const { format, label } = METRICS[metric];
  const medians = new Map(contenders.map((each) => [each.name, figureOf(each, metric)?.median]));
  const show = versus ? ratioText : format;
  const bound = atLeast === undefined ? `≤ ${show(atMost)}` : `≥ ${show(atLeast)}`;
  const peers = versus?.length > 1 ? `best of ${versus.join(', ')}` : versus?.[0];
  const verdict = {
    what: versus ? `${atLeast === undefined ? 'cost' : 'speed'} against ${peers}` : `${label}, ${of}`,
    target: bound.replace(/(\.\d*[1-9])0+\b|\.0+\b/, '$1'),
  };
  if ([of, ...(versus ?? [])].some((name) => medians.get(name) === undefined)) return verdict;

  let value = medians.get(of);
  if (versus) {
    const least = Math.min(...versus.map((name) => lead(metric, medians.get(of), medians.get(name))));
    value = atLeast === undefined ? 1 / least : least;
  }
  return { ...verdict, measured: show(value), met: atLeast === undefined ? value <= atMost : value >= atLeast };
}

export function verdictsOf(result) {
  return result.goals.map((goal) => judge(result, goal));
}

export function verdictText({ met, measured }) {
  if (met === undefined) return 'not measured';
  return `${measured} ${met ? '✓' : '✗'}`;
}
