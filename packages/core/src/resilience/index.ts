export { type CircuitBreaker, type CircuitBreakerOptions, circuitBreaker } from './circuit-breaker.js';
export { type RetryOptions, retry } from './retry.js';
