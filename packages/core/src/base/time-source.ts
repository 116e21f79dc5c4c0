/** The time of `retry` and the circuit breaker, which are given no system. It is real, unless a test kit says otherwise. */
import { type Cancel, MAX_TIMER_MS } from './clock.js';

export interface TimeSource {
  now(): number;
  after(ms: number, callback: () => void): Cancel;
  /** From 0 to 1, for jitter. */
  random(): number;
  /** Whether the time has stopped for good, as that of a test kit which has ended. */
  readonly hasEnded: boolean;
}

/** It uses the globals, so that a test's fake timers apply. */
const REAL_TIME: TimeSource = {
  now: () => Date.now(),
  after(ms, callback) {
    const timer = setTimeout(callback, Math.min(ms, MAX_TIMER_MS));
    return () => clearTimeout(timer);
  },
  random: () => Math.random(),
  hasEnded: false,
};

export type TimeFinder = () => TimeSource;

export const realTime: TimeFinder = () => REAL_TIME;

/** A thread's loop sets `current` while it runs, and the test kit carries that past each `await`. */
export const timeScope: { current: TimeFinder | undefined; fallback: TimeFinder } = {
  current: undefined,
  fallback: realTime,
};

export function currentTime(): TimeSource {
  return (timeScope.current ?? timeScope.fallback)();
}
