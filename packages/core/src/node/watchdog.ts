import { clearInterval, setInterval } from 'node:timers';
import type { Worker } from 'node:worker_threads';
import type { Doorbell } from '@corecast/wire';
import { realNow } from '../base/clock.js';
import { eventLoopUsageOf } from '../base/worker-usage.js';
import type { Launch } from '../system/environment.js';
import { isInspectorOpen, isPaused } from './debugger.js';
import type { HeartbeatReader } from './heartbeat.js';

/** Compiling and importing can block a thread for a while, which is no handler's fault. The number is a guess. */
export const LOADING_ALLOWANCE_MS = 30_000;
const CHECKS_PER_LIMIT = 4;
const MIN_INTERVAL_MS = 5;

/**
 * Runs on the main thread, and detects a worker that neither waits for events nor makes progress.
 * Returns the function that stops it.
 */
export function startWatchdog(
  worker: Worker,
  heartbeat: HeartbeatReader,
  doorbell: Doorbell,
  launch: Launch,
  kill: (blockedMs: number) => void,
): () => void {
  const { blockedThreadWarningMs, maxHandlerTimeMs } = launch.dispatcher;
  const intervalMs = Math.max(MIN_INTERVAL_MS, Math.min(blockedThreadWarningMs, maxHandlerTimeMs) / CHECKS_PER_LIMIT);
  if (intervalMs === Infinity) return () => {};
  const idleMs = (): number => eventLoopUsageOf(worker).idle;
  let last = { beat: 0, idleMs: 0, time: realNow() };
  let blockedMs = 0;
  let warned = false;
  let probing = false;
  let watching = true;

  const check = async (): Promise<void> => {
    const sample = { beat: heartbeat.beat, idleMs: idleMs(), time: realNow() };
    const progressed = sample.beat === 0 || sample.beat !== last.beat || sample.idleMs > last.idleMs;
    // A long gap may mean that the whole process was paused, so it counts for no more than two checks.
    blockedMs = progressed ? 0 : blockedMs + Math.min(sample.time - last.time, 2 * intervalMs);
    warned &&= !progressed;
    last = sample;
    if (progressed) return;

    // The alarm makes the loop beat, if it is running at all.
    doorbell.alarm();
    const overdue = blockedMs >= maxHandlerTimeMs + (heartbeat.loading ? LOADING_ALLOWANCE_MS : 0);
    // Probing for a debugger slows the thread, so it is done only if one is likely, or before a kill.
    if (overdue || (isInspectorOpen() && (!warned || maxHandlerTimeMs < Infinity))) {
      probing = true;
      const paused = await isPaused(worker.threadId);
      probing = false;
      if (paused) blockedMs = 0;
      if (paused || !watching || heartbeat.beat !== sample.beat || idleMs() > sample.idleMs) return;
    }
    if (blockedMs >= blockedThreadWarningMs && !warned) {
      warned = true;
      launch.onBlocked(Math.round(blockedMs), heartbeat.runningHandlers());
    }
    if (overdue) {
      clearInterval(timer);
      kill(Math.round(blockedMs));
    }
  };
  const timer = setInterval(() => probing || check(), intervalMs).unref();
  return () => {
    watching = false;
    clearInterval(timer);
  };
}
