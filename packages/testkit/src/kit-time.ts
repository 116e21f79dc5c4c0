/**
 * Decides whose time `retry` and the circuit breaker use. An actor's code has that of its thread, real or simulated. The
 * test's code has that of the kit that it has started, or else of the newest kit that is running.
 *
 * `AsyncLocalStorage` cannot say whose code is running, since each handler begins with no store. So while there is a kit,
 * each promise remembers the time of the code that made it, and its callbacks run with that.
 */
// Deno has `promiseHooks` only on the default export.
import v8 from 'node:v8';
import { type Platform, realTime, type TimeFinder, type TimeSource, timeScope } from '@corecast/core/internal';

const TIME = Symbol('corecast.time');

type MarkedPromise = Promise<unknown> & { [TIME]?: TimeFinder | undefined };

/** The kits that are starting or running, oldest first. */
const kits: KitTime[] = [];
let stopHooks: ReturnType<typeof v8.promiseHooks.createHook> | undefined;

/** The time of one kit, for the test's own code. */
export class KitTime {
  /** That of the kit's main thread, once there is one. */
  source: TimeSource | undefined;

  /** The calling code has this kit's time from now on. */
  constructor() {
    if (kits.push(this) === 1) startHooks();
    timeScope.fallback = () => kits.findLast(({ source }) => source !== undefined)?.source ?? realTime();
    timeScope.current = () => this.source ?? timeScope.fallback();
  }

  end(): void {
    this.source = undefined;
    kits.splice(kits.indexOf(this), 1);
    if (kits.length > 0) return;
    stopHooks?.();
    timeScope.current = undefined;
  }
}

export function timeOf(thread: Pick<Platform, 'clock' | 'random'>, hasEnded: () => boolean): TimeSource {
  return {
    now: () => thread.clock.now(),
    after: (ms, callback) => thread.clock.after(ms, callback),
    random: () => thread.random(),
    get hasEnded() {
      return hasEnded();
    },
  };
}

function startHooks(): void {
  // Bun has no promise hooks. There, code that has awaited has the time of the newest kit.
  if (process.versions.bun !== undefined) return;
  stopHooks = v8.promiseHooks.createHook({
    init(promise: MarkedPromise) {
      promise[TIME] = timeScope.current;
    },
    before(promise: MarkedPromise) {
      timeScope.current = promise[TIME];
    },
    after() {
      timeScope.current = undefined;
    },
  });
}
