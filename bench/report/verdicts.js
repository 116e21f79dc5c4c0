/** Turns a case's samples into figures, and holds them against its goals. */
import { times } from '../harness/measure.js';
import { median, summarize } from '../harness/statistics.js';
import { digits, METRICS } from './metrics.js';

/** A contender's median, range and spread; or nothing, if it has no such figure. */
export function figureOf(contender, metric) {
  const values = contender.samples.map(METRICS[metric].of).filter(Number.isFinite);
  return values.length === 0 ? undefined : summarize(values);
}

/**
 * How many times better `contender` is than `other`: the median over the rounds. The samples of one round were taken
 * seconds apart, so their ratio suffers less from a drift in the machine's speed than a ratio of medians.
 */
export function leadOf(contender, other, metric) {
  const { of, higherIsBetter } = METRICS[metric];
  const [above, below] = higherIsBetter ? [contender, other] : [other, contender];
  const rounds = Math.min(above.samples.length, below.samples.length);
  const leads = times(rounds, (round) => of(above.samples[round]) / of(below.samples[round])).filter(Number.isFinite);
  return leads.length === 0 ? undefined : median(leads);
}

export function ratioText(ratio) {
  return Number.isFinite(ratio) ? `${digits(ratio)} ×` : '';
}

/**
 * A goal is about `metric`, by default the case's first, and the contender `of`, by default the first. If `of` is a
 * list, the worst of those contenders counts.
 * - `{ versus, atLeast }`: it is at least so many times better than the best of the contenders in `versus`.
 * - `{ versus, atMost }`: it costs at most so many times what the best of them does.
 * - `{ atMost }` or `{ atLeast }`: its own figure is at most, or at least, this.
 *
 * `met` is undefined if a figure is missing: beating the peers that happened to run proves nothing.
 */
export function judge(result, goal) {
  const { metric = result.metric, of = result.contenders[0].name, versus, atLeast, atMost } = goal;
  const { format, higherIsBetter } = METRICS[metric];
  const named = (names) => [names].flat().map((name) => result.contenders.find((each) => each.name === name));
  const [subjects, peers] = [named(of), named(versus ?? [])];
  const show = versus ? ratioText : format;
  const bound = atLeast === undefined ? `≤ ${show(atMost)}` : `≥ ${show(atLeast)}`;
  const verdict = { what: wordsFor(result, goal), target: bound.replace(/(\.\d*[1-9])0+\b|\.0+\b/, '$1') };
  if ([...subjects, ...peers].some((each) => figureOf(each, metric) === undefined)) return verdict;

  const worst = (higherIsBetter ? Math.min : Math.max)(...subjects.map((each) => figureOf(each, metric).median));
  let value = worst;
  if (versus) {
    const least = Math.min(...subjects.flatMap((subject) => peers.map((peer) => leadOf(subject, peer, metric))));
    value = atLeast === undefined ? 1 / least : least;
  }
  const met = atLeast === undefined ? value <= atMost : value >= atLeast;
  return { ...verdict, own: format(worst), measured: show(value), met };
}

function wordsFor(result, { metric = result.metric, of, versus, atLeast }) {
  const subject = Array.isArray(of) ? `worst of ${of.length}` : of;
  const peers = versus?.length > 1 ? `best of ${versus.join(', ')}` : versus?.[0];
  const quantity = versus && atLeast !== undefined ? 'Speed' : METRICS[metric].label;
  return [quantity, versus && ` against ${peers}`, subject && ` (${subject})`].filter(Boolean).join('');
}

export function verdictsOf(result) {
  return result.goals.map((goal) => judge(result, goal));
}

export function verdictText({ met, measured }) {
  if (met === undefined) return 'not measured';
  return `${measured} ${met ? '✓' : '✗'}`;
}
