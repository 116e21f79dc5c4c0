/** Numbers as people read them, in findings and on the page. */

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function whole(value: number): string {
  return WHOLE.format(value);
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function compact(value: number): string {
  return scaled(value < 10 ? Math.round(value * 10) / 10 : Math.round(value), ['', ' k', ' M', ' G']);
}

export function bytes(count: number): string {
  return scaled(count, [' B', ' kB', ' MB', ' GB']);
}

export function duration(ms: number): string {
  return ms >= 120_000 ? `${whole(ms / 60_000)} min` : scaled(ms * 1000, [' µs', ' ms', ' s']);
}

function scaled(value: number, units: readonly string[]): string {
  const [unit, ...larger] = units;
  return value < 999.5 || larger.length === 0 ? `${SHORT.format(value)}${unit}` : scaled(value / 1000, larger);
}
