/** Draws results as an SVG: a panel of bars for each case, each on a linear scale from zero. */
import { statusOf } from './case-table.js';
import { METRICS } from './metrics.js';
import { figureOf } from './verdicts.js';

const WIDTH = 760;
const MARGIN = 16;
const BAR_LEFT = 150;
const BAR_SPAN = 510;
const ROW = 22;
const COLOURS = { subject: '#0969da', peer: '#afb8c1', ink: '#1f2328', faint: '#59636e' };

const escaped = (words) => words.replace(/[&<>]/g, (character) => `&#${character.codePointAt(0)};`);

function text(x, y, words, attributes = '') {
  return `<text x="${x}" y="${y + 15}"${attributes && ` ${attributes}`}>${escaped(words)}</text>`;
}

function panel({ title, metric, contenders }, top) {
  const { label, format, higherIsBetter } = METRICS[metric];
  const figures = contenders.map((each) => figureOf(each, metric));
  const largest = Math.max(...figures.map((figure) => figure?.max ?? 0), Number.MIN_VALUE);
  const xOf = (value) => BAR_LEFT + Math.max(1, Math.round((value / largest) * BAR_SPAN));

  const bars = contenders.flatMap((contender, index) => {
    const [figure, y] = [figures[index], top + (index + 1) * ROW];
    const name = text(BAR_LEFT - 8, y, contender.name, 'text-anchor="end"');
    if (figure === undefined) return [name, text(BAR_LEFT, y, statusOf(contender), `fill="${COLOURS.faint}"`)];
    const fill = index === 0 ? COLOURS.subject : COLOURS.peer;
    return [
      name,
      `<rect x="${BAR_LEFT}" y="${y + 3}" width="${xOf(figure.median) - BAR_LEFT}" height="16" fill="${fill}"/>`,
      `<path d="M${xOf(figure.min)} ${y + 11}H${xOf(figure.max)}" stroke="${COLOURS.ink}"/>`,
      text(xOf(figure.max) + 6, y, format(figure.median)),
    ];
  });
  const legend = `${label}: ${higherIsBetter ? 'longer' : 'shorter'} is better`;
  return [
    text(MARGIN, top, title, 'font-weight="bold"'),
    text(WIDTH - MARGIN, top, legend, `text-anchor="end" fill="${COLOURS.faint}"`),
    ...bars,
  ];
}

export function chart(caption, results) {
  let top = MARGIN;
  const panels = results.flatMap((result) => {
    const shapes = panel(result, top);
    top += (result.contenders.length + 1) * ROW + MARGIN;
    return shapes;
  });
  const height = top + ROW + MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}">`,
    `<title>${escaped(caption)}</title>`,
    // A background of its own keeps it legible on a dark page.
    `<rect width="${WIDTH}" height="${height}" rx="6" fill="#ffffff"/>`,
    `<g font-family="sans-serif" font-size="13" fill="${COLOURS.ink}">`,
    ...panels,
    text(MARGIN, top, caption, `font-size="11" fill="${COLOURS.faint}"`),
    '</g>',
    '</svg>\n',
  ].join('\n');
}
