import type { MainBlock } from '../stats/block-watch.js';
import type { Readings } from '../stats/readings.js';
import { formatCount, formatDuration, formatInteger } from '../view/format.js';
import type { Problem } from '../view/update.js';

/** The threshold for a dispatcher that is meant to block, and so has no `blocked-thread-warning`. */
const DEFAULT_WARNING_MS = 5000;
/** A block of the main thread is over by the time it is known, so it is shown for this long afterwards. */
const MAIN_BLOCK_SHOWN_MS = 15_000;

/** @param warningMs a dispatcher's `blocked-thread-warning`, which is Infinity when off */
export function blockedThreads(readings: Readings, warningMs: (dispatcher: string) => number): Problem[] {
  return readings.at(-1)!.threads.flatMap(({ thread, dispatcher, runsTasks, blocked, actors, queued }): Problem[] => {
    if (blocked === undefined) return [];
    const limitMs = runsTasks ? Infinity : warningMs(dispatcher);
    if (blocked.ms < (limitMs === Infinity ? DEFAULT_WARNING_MS : limitMs)) return [];
    const { handlers } = blocked;
    const held = `has held the thread for ${formatInteger(blocked.ms / 1000)} s`;
    const cost = runsTasks
      ? ''
      : ` Held up there: ${formatCount(actors, 'actor')} and ${formatCount(queued, 'message')}.`;
    if (handlers.length === 0) {
      const detail = `Code outside any handler ${held}.${cost}`;
      return [{ kind: 'thread', actorPaths: [], summary: `${thread} is blocked`, detail }];
    }
    // After an `await` the running handler is unknown, so all handlers in progress are named.
    const methods = [...new Set(handlers.map(({ method }) => `${method}()`))].slice(0, 3).join(' or ');
    const actorPaths = [...new Set(handlers.map(({ actor }) => actor))];
    const summary = `${actorPaths.length === 1 ? 'blocks' : 'may be blocking'} ${thread}`;
    return [{ kind: 'thread', actorPaths, summary, detail: `${methods} ${held}.${cost}` }];
  });
}

/** A death fails every actor on the thread once, so the rule for actors that keep failing would be late to see it. */
export function lostThreads(readings: Readings): Problem[] {
  const { dispatchers, recentFailures } = readings.at(-1)!;
  return dispatchers.flatMap(({ dispatcher, threadsLost }): Problem[] => {
    const before = readings[0]!.dispatchers.find((each) => each.dispatcher === dispatcher)?.threadsLost ?? 0;
    if (threadsLost <= before) return [];
    const count = `It has lost ${formatInteger(threadsLost)} since the start.`;
    const cause = recentFailures.find(({ error }) => error.startsWith(`ThreadLostError: Thread ${dispatcher}-`));
    const detail = cause === undefined ? count : `${cause.error}\n(${count})`;
    return [{ kind: 'failures', actorPaths: [], summary: `A thread or process of ${dispatcher} has died`, detail }];
  });
}

export function blockedMain(blocks: readonly MainBlock[], now: number): Problem[] {
  const last = blocks.at(-1);
  if (last === undefined || now - last.endedAt >= MAIN_BLOCK_SHOWN_MS) return [];
  const ago = `until ${formatInteger(Math.max(0, now - last.endedAt) / 1000)} s ago`;
  const count = blocks.length > 1 ? ` That has happened ${blocks.length} times in the last minute.` : '';
  const detail = `It ran nothing else for at least ${formatDuration(last.ms)}, ${ago}.${count}`;
  return [{ kind: 'thread', actorPaths: [], summary: 'main was blocked', detail }];
}
