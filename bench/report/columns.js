/** Pads each cell to the width of its column: the first `textColumns` to the left, and the figures to the right. */
export function padded(rows, textColumns) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const pad = (cell, column) => (column < textColumns ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  return rows.map((row) => row.map(pad));
}
