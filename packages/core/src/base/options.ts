/** Refuses a misspelt option, which would otherwise do nothing and say nothing. */
export function checkOptions(what: string, options: object, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`${what} takes an object of options: { ${known.join(', ')} }`);
  }
  for (const key in options) {
    if (known.includes(key)) continue;
    throw new TypeError(`${what} has no option ${JSON.stringify(key)}; its options are ${known.join(', ')}`);
  }
}

export function checkMilliseconds(what: string, value: number | undefined): void {
  if (value === undefined || (typeof value === 'number' && value >= 0)) return;
  throw new RangeError(`${what} must be a number of milliseconds, zero or more, not ${String(value)}`);
}

export function checkCount(what: string, count: number | undefined, max = Infinity): void {
  if (count === undefined) return;
  if (typeof count === 'number' && Math.floor(count) === count && count >= 1 && count <= max) return;
  const range = max === Infinity ? 'from 1' : `from 1 to ${max}`;
  throw new RangeError(`${what} must be a whole number ${range}, not ${String(count)}`);
}

export function checkFunction(what: string, value: unknown): void {
  if (typeof value !== 'function') throw new TypeError(`${what} must be a function`);
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw new TypeError('signal must be an AbortSignal');
}
