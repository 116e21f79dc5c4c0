/**
 * Backs off the loop that a parent makes by hand: it watches a child that cannot start, and spawns the same child again in
 * `onTerminated`. No strategy sees that loop, so the delay is put before the parent's `TERMINATED` message.
 */

import { isDeepStrictEqual } from 'node:util';
import type { Envelope } from '../../protocol/envelope.js';
import { TERMINATED } from '../../protocol/method.js';
import type { ChildSpec } from '../../protocol/props.js';
import type { Child } from './child.js';
import type { DefaultBackoff } from './default-backoff.js';

interface FailedStart {
  readonly spec: ChildSpec;
  readonly backoff: DefaultBackoff;
  readonly delayMs: number;
}

/** By the cause of the child's stop, which the `TERMINATED` message carries. So an entry lasts only as long as that. */
const failedStarts = new WeakMap<object, FailedStart>();

export function recordFailedStart(child: Child, cause: unknown): void {
  if (child.origin !== 'start' || typeof cause !== 'object' || cause === null) return;
  failedStarts.set(cause, { spec: child.spec, backoff: child.defaultBackoff(), delayMs: child.nextDelay().delayMs });
}

/** How long the watcher waits to hear of the stop. That is 0 unless it is the parent of a child that could not start. */
export function respawnDelayMs(watcherId: string, cause: unknown): number {
  const last = failedStarts.get(cause as object);
  return last !== undefined && last.spec.props.parent?.id === watcherId ? last.delayMs : 0;
}

/** @param handling the message that the parent is handling as it spawns the child */
export function continueRespawnBackoff(child: Child, handling: Envelope | undefined): void {
  if (handling?.method !== TERMINATED) return;
  const last = failedStarts.get(handling.args[1] as object);
  if (last !== undefined && isSameActor(last.spec, child.spec)) child.ownStats().defaultBackoff = last.backoff;
}

/** With other arguments it is another actor, which may well start. */
function isSameActor(a: ChildSpec, b: ChildSpec): boolean {
  return a.props.source === b.props.source && isDeepStrictEqual(a.args, b.args);
}
