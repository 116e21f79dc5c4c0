/** What `retry` and the circuit breaker have in common: which errors count, and how long to wait after one. */
import { type Backoff, backoffMs } from '../actor/backoff.js';
import { oneForOne } from '../actor/strategy.js';
import { Rejection } from '../errors.js';

export function isFailure(error: unknown): boolean {
  return !(error instanceof Rejection);
}

/** Each call of the result gives the next wait, as a supervisor would for a child that keeps failing. */
export function waitsOf(backoff: Backoff): () => number {
  let waits = 0;
  return () => backoffMs(backoff, waits++, Math.random());
}

/** Accepts exactly what a strategy does. */
export function checkBackoff(backoff: Backoff): void {
  oneForOne({ backoff });
}

export function checkLimit(what: string, limit: number): void {
  if (limit >= 1 && Math.floor(limit) === limit) return;
  throw new RangeError(`${what} must be a whole number from 1, not ${String(limit)}`);
}

export function checkFunction(what: string, value: unknown): void {
  if (typeof value !== 'function') throw new TypeError(`${what} must be a function`);
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw new TypeError('signal must be an AbortSignal');
}
