import { styleText } from 'node:util';
import { caseTable, notesOf, versionsIn } from './case-table.js';
import { padded } from './columns.js';
import { verdictsOf, verdictText } from './verdicts.js';

const WIDTH = 110;
const inColour = process.stdout.isTTY && process.stdout.hasColors();
const paint = (style, text) => (inColour ? styleText(style, text) : text);
const paintVerdict = ({ met }, text) => paint(met === undefined ? 'yellow' : met ? 'green' : 'red', text);

function aligned(rows, textColumns) {
  return padded(rows, textColumns).map((row) => `  ${row.join('   ')}`.trimEnd());
}

function wrapped(text) {
  return text.match(new RegExp(`\\S.{0,${WIDTH}}(?=\\s|$)`, 'g')).map((line) => `  ${line}`);
}

export function showProgress(text) {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}

export function caseText(result) {
  const [heading, ...rows] = aligned(caseTable(result), 1);
  return [
    `${paint('bold', result.title)} (${result.name})`,
    ...[...wrapped(result.about), heading].map((line) => paint('dim', line)),
    ...rows,
    ...[...notesOf(result), ...versionsIn([result])].map((note) => `  ${note}`),
    ...verdictsOf(result).map((each) => paintVerdict(each, `  ${each.what}: ${verdictText(each)} (${each.target})`)),
    '',
  ].join('\n');
}

export function summaryText(results, seconds) {
  const verdicts = results.flatMap((result) => verdictsOf(result).map((each) => ({ ...each, name: result.name })));
  const cells = verdicts.map((each) => [each.name, each.what, each.target, verdictText(each)]);
  const [heading, ...rows] = aligned([['Case', '', 'Goal', 'Measured'], ...cells], 2);
  const table = [paint('bold', heading), ...rows.map((row, index) => paintVerdict(verdicts[index], row)), ''];
  const failures = results.flatMap(({ name, contenders }) =>
    contenders
      .filter(({ failed }) => failed)
      .map((each) => paint('red', `${name}: ${each.name} failed: ${each.failed}`)),
  );
  const met = verdicts.filter((each) => each.met).length;
  return [
    ...(verdicts.length > 0 ? table : []),
    ...failures,
    `${met} of ${verdicts.length} goals met, in ${Math.round(seconds)} s.`,
  ].join('\n');
}

export function listText(cases) {
  const rows = cases.map(({ name, title, contenders }) => [name, title, Object.keys(contenders).join(', ')]);
  return aligned(rows, 3).join('\n');
}
