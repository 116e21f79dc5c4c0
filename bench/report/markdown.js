/** What both generated pages use. A *run* is the stored results of one major version of Node. */
import { versionsIn } from './case-table.js';
import { padded } from './columns.js';
import { verdictsOf, verdictText } from './verdicts.js';

export const majorOf = ({ node }) => Number.parseInt(node, 10);
export const nodeOf = (run) => `Node ${majorOf(run)}`;
export const resultIn = (run, { name }) => run.results.find((each) => each.name === name);

/** Laid out as the formatter would, so that the page passes the lint as it is written. */
export function table(cells, textColumns) {
  const [heading, ...rows] = padded(cells, textColumns);
  const rule = heading.map(({ length }, column) => (column < textColumns ? '-' : ':').padStart(length, '-'));
  return [heading, rule, ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export function machinesList(runs) {
  const softwareOf = ({ node, results }) => [`Node ${node}`, ...versionsIn(results)].join(' and ');
  return runs.map((run) => `- ${softwareOf(run)}, on ${run.hardware}, ${run.date}`).join('\n');
}

/** A row for each goal of these cases, with the verdict of each run that has one. */
export function goalRows(runs, cases) {
  const rows = new Map();
  for (const benchCase of cases) {
    for (const [column, run] of runs.entries()) {
      const result = resultIn(run, benchCase);
      for (const verdict of result ? verdictsOf(result) : []) {
        const { what, target } = verdict;
        const key = [benchCase.name, what, target].join();
        if (!rows.has(key)) rows.set(key, { title: result.title, what, target, verdicts: runs.map(() => undefined) });
        rows.get(key).verdicts[column] = verdict;
      }
    }
  }
  return [...rows.values()];
}

export function goalsTable(runs, rows) {
  const cellsOf = (verdict) => (verdict ? [verdict.own ?? '', verdictText(verdict)] : ['', '']);
  const heading = ['Work', 'Measure', 'Goal', ...runs.flatMap((run) => [nodeOf(run), 'Result'])];
  const cells = rows.map(({ title, what, target, verdicts }) => [title, what, target, ...verdicts.flatMap(cellsOf)]);
  return table([heading, ...cells], 2);
}
