import { Actor } from 'corecast';

/** An example of work that would stall the event loop. */
export class Primes extends Actor {
  static module = import.meta.url;

  count(below: number): number {
    let found = 0;
    for (let candidate = 2; candidate < below; candidate++) {
      let divisor = 2;
      while (divisor * divisor <= candidate && candidate % divisor !== 0) divisor++;
      if (divisor * divisor > candidate) found++;
    }
    return found;
  }
}
