import { currentCall } from 'corecast';

const REPORT_EVERY = 100_000;

/** An example of work that would stall the event loop. It never yields, yet it reports progress and can be cancelled. */
export function count(below: number): number {
  const call = currentCall();
  let found = 0;
  for (let candidate = 2; candidate < below; candidate++) {
    call.throwIfCancelled();
    if (candidate % REPORT_EVERY === 0) call.progress({ checked: candidate, found });
    if (isPrime(candidate)) found++;
  }
  return found;
}

function isPrime(candidate: number): boolean {
  for (let divisor = 2; divisor * divisor <= candidate; divisor++) {
    if (candidate % divisor === 0) return false;
  }
  return true;
}
