// Each is a guess at "far above any real configuration, yet reached in about a second". docs/hocon.md lists them.
const LIMITS = {
  input: { most: 16 * 1024 * 1024, of: 'bytes of text, included files too' },
  nesting: { most: 256, of: 'levels of nesting' },
  values: { most: 1_000_000, of: 'values' },
  includeDepth: { most: 50, of: 'includes within one another' },
  includes: { most: 10_000, of: 'includes' },
  chain: { most: 100_000, of: 'substitutions that wait on one another' },
  expandedValues: { most: 1_000_000, of: 'values once substitutions are expanded' },
  expandedText: { most: 64 * 1024 * 1024, of: 'characters once substitutions are expanded' },
  mergeSteps: { most: 5_000_000, of: 'steps to merge objects and look up substitutions' },
};

export type Limit = keyof typeof LIMITS;

/** Makes errors that point at a place in the input. */
export interface ErrorSite {
  error(problem: string): Error;
}

export function enforce(limit: Limit, amount: number, site: ErrorSite): void {
  const { most, of } = LIMITS[limit];
  if (amount > most) throw site.error(`past the limit of ${most.toLocaleString('en-US')} ${of}`);
}

/** A running total that throws when it passes a limit. */
export class Budget {
  readonly #limit: Limit;
  #spent = 0;

  constructor(limit: Limit) {
    this.#limit = limit;
  }

  spend(amount: number, site: ErrorSite): void {
    this.#spent += amount;
    enforce(this.#limit, this.#spent, site);
  }
}
