import type { Readings } from '../stats/readings.js';
import { formatCount, formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

/** The threshold for a dispatcher that is meant to block, and so has no `blocked-thread-warning`. */
const DEFAULT_WARNING_MS = 5000;

/** @param warningMs a dispatcher's `blocked-thread-warning`, which is Infinity when off */
export function blockedThreads(readings: Readings, warningMs: (dispatcher: string) => number): Problem[] {
  return readings.at(-1)!.threads.flatMap(({ thread, dispatcher, blocked, actors, queued }): Problem[] => {
    if (blocked === undefined) return [];
    const limitMs = warningMs(dispatcher);
    if (blocked.ms < (limitMs === Infinity ? DEFAULT_WARNING_MS : limitMs)) return [];
    const { handlers } = blocked;
    const held = `has held the thread for ${formatInteger(blocked.ms / 1000)} s`;
    const cost = `Held up there: ${formatCount(actors, 'actor')} and ${formatCount(queued, 'message')}.`;
    if (handlers.length === 0) {
      const detail = `Code outside any handler ${held}. ${cost}`;
      return [{ kind: 'thread', actorPaths: [], summary: `${thread} is blocked`, detail }];
    }
    // After an `await` the running handler is unknown, so all handlers in progress are named.
    const methods = [...new Set(handlers.map(({ method }) => `${method}()`))].slice(0, 3).join(' or ');
    const actorPaths = [...new Set(handlers.map(({ actor }) => actor))];
    const summary = `${actorPaths.length === 1 ? 'blocks' : 'may be blocking'} ${thread}`;
    return [{ kind: 'thread', actorPaths, summary, detail: `${methods} ${held}. ${cost}` }];
  });
}
