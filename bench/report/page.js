/** The generated part of docs/performance.md. A *run* is the stored results of one major version of Node. */
import { caseTable, notesOf } from './case-table.js';
import { chart } from './chart.js';
import { padded } from './columns.js';
import { verdictsOf, verdictText } from './verdicts.js';

export const majorOf = ({ node }) => Number.parseInt(node, 10);
const nodeOf = (run) => `Node ${majorOf(run)}`;
const slugOf = (words) =>
  words
    .toLowerCase()
    .replace(/[^\p{L}\d -]/gu, '')
    .replaceAll(' ', '-');

/** Laid out as the formatter would, so that the page passes the lint as it is written. */
function table(cells, textColumns) {
  const [heading, ...rows] = padded(cells, textColumns);
  const rule = heading.map(({ length }, column) => (column < textColumns ? '-' : ':').padStart(length, '-'));
  return [heading, rule, ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

function targets(runs, results) {
  const rows = new Map();
  for (const { name, title } of results) {
    for (const [column, run] of runs.entries()) {
      for (const verdict of run.results.filter((each) => each.name === name).flatMap(verdictsOf)) {
        const cells = [`[${title}](#${slugOf(title)})`, verdict.what, verdict.target];
        const key = cells.join();
        if (!rows.has(key)) rows.set(key, [...cells, ...runs.map(() => '')]);
        rows.get(key)[cells.length + column] = verdictText(verdict);
      }
    }
  }
  return table([['Case', '', 'Target', ...runs.map(nodeOf)], ...rows.values()], 2);
}

function caseSection(runs, { name, title }) {
  let described;
  const tables = runs.flatMap((run) => {
    const result = run.results.find((each) => each.name === name);
    if (result === undefined) return [];
    const [heading, ...rows] = caseTable(result);
    // Sizes follow the number of cores, so two runs may describe a case differently.
    const about = result.about === described ? [] : [`\`${name}\`: ${result.about}`];
    described = result.about;
    const notes = notesOf(result).map((note) => `- ${note}`);
    return [...about, table([heading.with(0, nodeOf(run)), ...rows], 1), notes.join('\n')];
  });
  return [`#### ${title}`, ...tables];
}

/**
 * @param results one result of each case that any run has, in the order of the page
 * @returns the Markdown, and the charts that it links to, by file name
 */
export function page(runs, results) {
  const charts = new Map();
  const groups = [...new Set(results.map(({ group }) => group))].flatMap((group) => {
    const inGroup = (each) => each.group === group;
    const images = runs
      .filter((run) => run.results.some(inGroup))
      .map((run) => {
        const file = `${slugOf(group)}-node-${majorOf(run)}.svg`;
        charts.set(file, chart(`${group}. Node ${run.node}; ${run.hardware}`, run.results.filter(inGroup)));
        return `![${group} on ${nodeOf(run)}](performance/${file})`;
      });
    return [`### ${group}`, ...images, ...results.filter(inGroup).flatMap((each) => caseSection(runs, each))];
  });
  const machines = table([['Node', 'Hardware', 'Date'], ...runs.map((run) => [run.node, run.hardware, run.date])], 3);
  const blocks = [machines, '### Targets', targets(runs, results), ...groups];
  return { markdown: blocks.filter(Boolean).join('\n\n'), charts };
}
