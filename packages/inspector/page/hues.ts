/** The number of `hue-` classes in the style sheet. */
const HUES = 5;

const known = new Map([['main', 'hue-main']]);

/** The CSS class that colours a dispatcher. A dispatcher keeps its colour while the page is open. */
export function hueOf(dispatcher: string): string {
  if (!known.has(dispatcher)) known.set(dispatcher, `hue-${(known.size - 1) % HUES}`);
  return known.get(dispatcher)!;
}
