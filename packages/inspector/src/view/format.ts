/** Formats numbers for findings and for the page. */

const INTEGER = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function formatInteger(value: number): string {
  return INTEGER.format(value);
}

export function formatCount(count: number, noun: string): string {
  return `${formatInteger(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function formatCompact(value: number): string {
  return scaled(value < 10 ? Math.round(value * 10) / 10 : Math.round(value), ['', ' k', ' M', ' G']);
}

export function formatBytes(count: number): string {
  return scaled(count, [' B', ' kB', ' MB', ' GB']);
}

export function formatDuration(ms: number): string {
  return ms >= 120_000 ? `${formatInteger(ms / 60_000)} min` : scaled(ms * 1000, [' µs', ' ms', ' s']);
}

function scaled(value: number, units: readonly string[]): string {
  const [unit, ...larger] = units;
  return value < 999.5 || larger.length === 0 ? `${THREE_DIGITS.format(value)}${unit}` : scaled(value / 1000, larger);
}
