import { counted, whole } from '../figures.js';
import type { Symptom } from '../frame.js';
import type { Trend } from '../trend.js';

/** For a dispatcher that is meant to block, and so has no `blocked-thread-warning`. A guess. */
const PATIENCE_MS = 5000;

/** @param warningMs a dispatcher's `blocked-thread-warning`, which is Infinity when off */
export function blockedThreads(trend: Trend, warningMs: (dispatcher: string) => number): Symptom[] {
  return trend.at(-1)!.threads.flatMap(({ thread, dispatcher, blocked, actors, queued }): Symptom[] => {
    if (blocked === undefined) return [];
    const limitMs = warningMs(dispatcher);
    if (blocked.ms < (limitMs === Infinity ? PATIENCE_MS : limitMs)) return [];
    const { handlers } = blocked;
    const held = `has held the thread for ${whole(blocked.ms / 1000)} s`;
    const cost = `Held up there: ${counted(actors, 'actor')} and ${counted(queued, 'message')}.`;
    if (handlers.length === 0) {
      const detail = `Code outside any handler ${held}. ${cost}`;
      return [{ kind: 'thread', culprits: [], says: `${thread} is blocked`, detail }];
    }
    // After an `await`, all that is known is which handlers are in progress.
    const methods = [...new Set(handlers.map(({ method }) => `${method}()`))].slice(0, 3).join(' or ');
    const culprits = [...new Set(handlers.map(({ actor }) => actor))];
    const says = `${culprits.length === 1 ? 'blocks' : 'may be blocking'} ${thread}`;
    return [{ kind: 'thread', culprits, says, detail: `${methods} ${held}. ${cost}` }];
  });
}
