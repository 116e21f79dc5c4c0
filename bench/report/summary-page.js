/** The generated sections of docs/performance.md. Costs are those of the first run, which has the newest Node. */
import { goalRows, goalsTable, machinesList, nodeOf, resultIn, table } from './markdown.js';
import { METRICS } from './metrics.js';
import { figureOf, leadOf, ratioText } from './verdicts.js';

const INTERFACE_COLUMNS = [
  { label: 'A record', column: 'small', metric: 'time' },
  { label: 'A record, 1 to 5 ms apart', column: 'small', metric: 'p50' },
  { label: '1,000 rows', column: 'large', metric: 'time' },
];

function figureText(contender, metric) {
  const figure = contender && figureOf(contender, metric);
  return figure ? METRICS[metric].format(figure.median) : '';
}

function interfacesTable(run, cases) {
  const inTable = cases.filter((each) => each.cell && resultIn(run, each));
  const rows = [...new Set(inTable.map(({ cell }) => cell.row))].map((row) => {
    const inRow = inTable.filter(({ cell }) => cell.row === row);
    const cells = INTERFACE_COLUMNS.map(({ column, metric }) => {
      const benchCase = inRow.find(({ cell }) => cell.column === column);
      if (benchCase === undefined) return '';
      const [own, peer] = resultIn(run, benchCase).contenders;
      const lead = ratioText(leadOf(own, peer, metric));
      return `${figureText(own, metric)}${lead && ` (${lead})`}`;
    });
    return [row, resultIn(run, inRow[0]).contenders[1].name, ...cells];
  });
  return table([[`On ${nodeOf(run)}`, 'Peer', ...INTERFACE_COLUMNS.map(({ label }) => label)], ...rows], 2);
}

function otherCostsTable(run, cases) {
  const rows = cases.flatMap((benchCase) => {
    const result = resultIn(run, benchCase);
    if (result === undefined) return [];
    return (benchCase.costs ?? []).map(({ words, of = result.contenders[0].name, metric = result.metric }) => [
      words,
      figureText(
        result.contenders.find(({ name }) => name === of),
        metric,
      ),
    ]);
  });
  return table([[`On ${nodeOf(run)}`, 'Cost'], ...rows], 1);
}

function missedGoals(runs, cases) {
  const lines = goalRows(runs, cases).flatMap(({ title, what, target, verdicts }) => {
    const misses = runs.flatMap((run, at) =>
      verdicts[at]?.met === false ? `${verdicts[at].measured} on ${nodeOf(run)}` : [],
    );
    return misses.length === 0 ? [] : `- ${title}. ${what}: ${misses.join(' and ')}; the goal is ${target}.`;
  });
  return lines.join('\n') || 'No goal is missed.';
}

/** The Markdown for each pair of markers, by its name. */
export function summarySections(runs, cases) {
  const headlineGoals = goalRows(
    runs,
    cases.filter(({ headline }) => headline),
  );
  return {
    headline: `${goalsTable(runs, headlineGoals)}\n\n${machinesList(runs)}`,
    costs: `${interfacesTable(runs[0], cases)}\n\n${otherCostsTable(runs[0], cases)}`,
    behind: missedGoals(runs, cases),
  };
}
