/**
 * Spaces the loop that a parent makes by hand: it watches a child that cannot start, and spawns the same again in
 * `onTerminated`. No strategy sees that loop, so the wait is put before the parent's notice.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Blueprint } from './blueprint.js';
import type { Child } from './child.js';
import type { DefaultBackoff } from './default-backoff.js';
import type { Envelope } from './envelope.js';
import { TERMINATED } from './method.js';

interface FailedStart {
  readonly blueprint: Blueprint;
  readonly backoff: DefaultBackoff;
  readonly delayMs: number;
}

/** By the cause of the child's end, which its notice carries. So an entry lasts only as long as the notice. */
const failedStarts = new WeakMap<object, FailedStart>();

export function noteEnd(child: Child, cause: unknown): void {
  if (child.origin !== 'start' || typeof cause !== 'object' || cause === null) return;
  const { blueprint, defaultBackoff: backoff } = child;
  failedStarts.set(cause, { blueprint, backoff, delayMs: child.nextWait().delayMs });
}

/** @param handling the message that the parent has in hand as it spawns the child */
export function noteSpawn(child: Child, handling: Envelope | undefined): void {
  if (handling?.method !== TERMINATED) return;
  const last = failedStarts.get((handling.args as object[])[1]!);
  if (last !== undefined && isSameActor(last.blueprint, child.blueprint)) child.dossier.defaultBackoff = last.backoff;
}

export function noticeDelayMs(watcherId: string, cause: unknown): number {
  const last = failedStarts.get(cause as object);
  return last !== undefined && last.blueprint.pedigree.parent?.id === watcherId ? last.delayMs : 0;
}

/** With other arguments it is another input, which may well start. */
function isSameActor(a: Blueprint, b: Blueprint): boolean {
  return a.pedigree.source === b.pedigree.source && isDeepStrictEqual(a.args, b.args);
}
