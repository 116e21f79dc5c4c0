import { type CircuitBreaker, circuitBreaker, type Ref, retry } from 'corecast';
import { expectTypeOf } from 'vitest';
import type { Counter } from './actors.js';

export function retries(counter: Ref<Counter>, signal: AbortSignal | undefined) {
  expectTypeOf(retry((attempt) => counter.ask.add(attempt), { signal })).toEqualTypeOf<Promise<number>>();
  expectTypeOf(retry(() => counter.path)).toEqualTypeOf<Promise<string>>();
  // @ts-expect-error a promise cannot be tried again
  retry(counter.ask.add(1));
  // @ts-expect-error no such option
  retry(() => 1, { attempts: 3 });
}

export function breakers(counter: Ref<Counter>, signal: AbortSignal | undefined) {
  const breaker = circuitBreaker({ maxFailures: 3, backoff: { min: 1, max: 2 }, when: (error) => error !== null });
  expectTypeOf(breaker).toEqualTypeOf<CircuitBreaker>();
  expectTypeOf(breaker.state).toEqualTypeOf<'closed' | 'open' | 'half-open'>();
  expectTypeOf(breaker.run(() => counter.ask.add(1), { signal })).toEqualTypeOf<Promise<number>>();
  // @ts-expect-error a decision cannot wait
  circuitBreaker({ when: async () => true });
}
