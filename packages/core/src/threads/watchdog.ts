import { clearInterval, setInterval } from 'node:timers';
import type { DispatcherSettings } from '../config/index.js';
import type { BeaconReader } from './beacon.js';
import { isInspectorOpen } from './debugger.js';
import { now } from './real-clock.js';

/** Compiling and importing can hold a thread for a while, and is no handler's fault. A guess. */
const LOADING_ALLOWANCE_MS = 30_000;
const CHECKS_PER_LIMIT = 4;
const MIN_INTERVAL_MS = 5;

export interface Watched {
  readonly beacon: BeaconReader;
  /** How long the thread's event loop has waited for events, in all. */
  idleMs(): number;
  /** Has the thread's loop beat, if it can. */
  poke(): void;
  /** Whether a debugger holds it. */
  isPaused(): Promise<boolean>;
  warn(blockedMs: number): void;
  kill(blockedMs: number): void;
}

/** Finds, from the main thread, a worker that neither waits for events nor gets on. Returns the function that ends it. */
export function watch(thread: Watched, { blockedThreadWarningMs, maxHandlerTimeMs }: DispatcherSettings): () => void {
  const intervalMs = Math.max(MIN_INTERVAL_MS, Math.min(blockedThreadWarningMs, maxHandlerTimeMs) / CHECKS_PER_LIMIT);
  if (intervalMs === Infinity) return () => {};
  let last = { beat: 0, idleMs: 0, time: now() };
  let blockedMs = 0;
  let warned = false;
  let asking = false;
  let watching = true;

  const check = async (): Promise<void> => {
    const seen = { beat: thread.beacon.beat, idleMs: thread.idleMs(), time: now() };
    const moved = seen.beat === 0 || seen.beat !== last.beat || seen.idleMs > last.idleMs;
    // A long gap may mean that the whole process was paused, so it counts for no more than two checks.
    blockedMs = moved ? 0 : blockedMs + Math.min(seen.time - last.time, 2 * intervalMs);
    warned &&= !moved;
    last = seen;
    if (moved) return;

    thread.poke();
    const overdue = blockedMs >= maxHandlerTimeMs + (thread.beacon.loading ? LOADING_ALLOWANCE_MS : 0);
    // Asking slows the thread, so it is done only if a debugger is likely, or before a kill.
    if (overdue || (isInspectorOpen() && (!warned || maxHandlerTimeMs < Infinity))) {
      asking = true;
      const paused = await thread.isPaused();
      asking = false;
      if (paused) blockedMs = 0;
      if (paused || !watching || thread.beacon.beat !== seen.beat || thread.idleMs() > seen.idleMs) return;
    }
    if (blockedMs >= blockedThreadWarningMs && !warned) {
      warned = true;
      thread.warn(Math.round(blockedMs));
    }
    if (overdue) {
      clearInterval(timer);
      thread.kill(Math.round(blockedMs));
    }
  };
  const timer = setInterval(() => asking || check(), intervalMs).unref();
  return () => {
    watching = false;
    clearInterval(timer);
  };
}
