// How the text of a scalar reads as each type that a getter can ask for.

export interface Conversion<T> {
  /** Completes "expected …". */
  readonly expected: string;
  /** Returns undefined if the text is not of this type. Calls `refuse` if it is nearly right, to explain why. */
  read(text: string, refuse: (explanation: string) => never): T | undefined;
}

// The unit is bounded because an endless run of non-ASCII letters overflows the regex stack.
const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)\s*(\p{L}{0,32})$/u;

const BOOLEANS = table([true, 'true yes on'], [false, 'false no off']);

const MILLISECONDS = table(
  [1e-6, 'ns nano nanos nanosecond nanoseconds nsec'],
  [1e-3, 'us µs μs micro micros microsecond microseconds usec'],
  [1, 'ms milli millis millisecond milliseconds msec msecs'],
  [1000, 's second seconds sec secs'],
  [60_000, 'm minute minutes min mins'],
  [3_600_000, 'h hour hours hr hrs'],
  [86_400_000, 'd day days'],
  [604_800_000, 'w week weeks'],
);

const SIZE_PREFIXES = [
  ['k', 'kilo', 'kibi'],
  ['M', 'mega', 'mebi'],
  ['G', 'giga', 'gibi'],
  ['T', 'tera', 'tebi'],
  ['P', 'peta', 'pebi'],
  ['E', 'exa', 'exbi'],
  ['Z', 'zetta', 'zebi'],
  ['Y', 'yotta', 'yobi'],
] as const;

/** Only `kB`, `MB` and so on are case-sensitive: people mean powers of 1024 by `KB` and `mb` as often as not. */
const BYTES = table(
  [1, 'b byte bytes'],
  ...SIZE_PREFIXES.flatMap(([symbol, decimal, binary], index): [number, string][] => {
    const letter = symbol.toLowerCase();
    return [
      [1000 ** (index + 1), `${symbol}B ${decimal}byte ${decimal}bytes`],
      [1024 ** (index + 1), `${letter} ${letter}i ${letter}ib ${binary}byte ${binary}bytes`],
    ];
  }),
);

export const STRING: Conversion<string> = { expected: 'a string', read: (text) => text };

export const BOOLEAN: Conversion<boolean> = {
  expected: 'a boolean (true, false, on, off, yes or no)',
  read: (text) => BOOLEANS.get(text.trim().toLowerCase()),
};

export const NUMBER: Conversion<number> = {
  expected: 'a number',
  read(text) {
    const { amount, unit } = quantity(text) ?? {};
    return unit === '' ? amount : undefined;
  },
};

export const DURATION: Conversion<number> = {
  expected: 'a duration such as 500ms or 30s',
  read(text, refuse) {
    const { amount, unit } = quantity(text) ?? {};
    if (amount === undefined) return undefined;
    if (unit === 'M') refuse('M could be minutes or months: write m for minutes, or d for days');
    const factor =
      MILLISECONDS.get(unit?.toLowerCase() || 'ms') ?? refuse('the units are ns, us, ms, s, m, h, d and w');
    const milliseconds = scale(amount, factor);
    return Number.isFinite(milliseconds) ? milliseconds : refuse('that is too long');
  },
};

export const SIZE: Conversion<number> = {
  expected: 'a size such as 512KiB or 10MB',
  read(text, refuse) {
    const { amount, unit } = quantity(text) ?? {};
    if (amount === undefined) return undefined;
    const name = unit || 'b';
    const factor = BYTES.get(name) ?? BYTES.get(name.toLowerCase()) ?? refuse(explainSizeUnit(name));
    if (amount < 0) refuse('a size cannot be negative');
    const bytes = Math.trunc(scale(amount, factor));
    return Number.isSafeInteger(bytes) ? bytes : refuse('a size must be under 8PiB');
  },
};

function explainSizeUnit(unit: string): string {
  const [symbol] = SIZE_PREFIXES.find(([symbol]) => `${symbol}b`.toLowerCase() === unit.toLowerCase()) ?? [];
  if (!symbol) return 'the units are B, kB, MB, GB, TB and KiB, MiB, GiB, TiB';
  return `${unit} is ambiguous: write ${symbol}B for powers of 1000 or ${symbol.toUpperCase()}iB for powers of 1024`;
}

function quantity(text: string): { amount: number; unit: string } | undefined {
  const [, digits, unit = ''] = QUANTITY.exec(text.trim()) ?? [];
  const amount = Number(digits);
  return Number.isFinite(amount) ? { amount, unit } : undefined;
}

/** Rounds away the error of binary fractions, so that 1.1s is 1100 and not 1100.0000000000002. */
function scale(amount: number, factor: number): number {
  const product = amount * factor;
  return Number.isInteger(product) ? product : Number(product.toPrecision(15));
}

function table<T>(...rows: [meaning: T, names: string][]): ReadonlyMap<string, T> {
  return new Map(rows.flatMap(([meaning, names]) => names.split(' ').map((name) => [name, meaning] as const)));
}
