import { METRICS } from './metrics.js';
import { figureOf, leadOf, ratioText } from './verdicts.js';

function noteOf({ name, failed, absent }) {
  if (failed) return `${name} failed: ${failed}`;
  if (absent) return `${name} is absent: ${absent}`;
  return undefined;
}

/** A case's result as rows of text, the heading first, for the terminal and the docs alike. */
export function caseTable({ metric, also, contenders }) {
  // A paced case's batches are only its warm-up, so their CPU time would mislead.
  const others = [...new Set([...also, ...(metric === 'p50' ? [] : ['cpu', 'load'])])].filter(
    (each) => each !== metric,
  );
  const [subject] = contenders;
  const labels = others.map((each) => METRICS[each].label);
  const heading = ['', METRICS[metric].label, 'Spread', ...labels, 'Runs', `Lead of ${subject.name}`];

  const rows = contenders.map((contender) => {
    const figure = figureOf(contender, metric);
    if (figure === undefined) return heading.map((_, column) => [contender.name, statusOf(contender)][column] ?? '');
    return [
      contender.name,
      medianText(contender, metric),
      figure.spread === undefined ? '' : `±${(figure.spread * 100).toFixed(0)}%`,
      ...others.map((each) => medianText(contender, each)),
      String(contender.samples.length),
      contender === subject ? '' : ratioText(leadOf(subject, contender, metric)),
    ];
  });
  return [heading, ...rows];
}

export function statusOf({ absent }) {
  return absent ? 'absent' : 'failed';
}

function medianText(contender, metric) {
  const figure = figureOf(contender, metric);
  return figure === undefined ? '' : METRICS[metric].format(figure.median);
}

/** Why a contender has no figure. */
export function notesOf({ contenders }) {
  return contenders.map(noteOf).filter(Boolean);
}

/** The versions that peers outside package.json reported. */
export function versionsIn(results) {
  const samples = results.flatMap(({ contenders }) => contenders.flatMap((each) => each.samples));
  return [...new Set(samples.flatMap(({ version = [] }) => version))];
}
