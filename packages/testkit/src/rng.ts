/** A seeded random number generator: a Weyl sequence through MurmurHash3's finaliser. */
export class Rng {
  #state: number;

  constructor(seed: number) {
    // The seed is mixed, so that neighbouring seeds do not share a stretch of the sequence.
    this.#state = mix(mix(seed | 0) ^ Math.floor(seed / 2 ** 32));
  }

  /** Returns a number from 0 to just below 1. */
  fraction(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return (mix(this.#state) >>> 0) / 2 ** 32;
  }

  oneIn(count: number): boolean {
    return this.fraction() * count < 1;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.fraction() * choices.length)]!;
  }
}

function mix(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
