/**
 * How every thread learns that another has come or gone. The main thread posts one event to each thread, and then raises
 * the topology version in the thread table. A thread reads events up to that version before it reads any frame, so it
 * always knows at least what the frame's sender knew.
 */

import type { MessagePort } from 'node:worker_threads';
import type { ExitStatus } from '../base/errors.js';
import type { ThreadId } from './address.js';

export type TopologyEvent =
  | { readonly kind: 'linked'; readonly links: readonly { readonly thread: ThreadId; readonly port: MessagePort }[] }
  /** The thread has died, and another will take its slot. */
  | { readonly kind: 'lost'; readonly loss: ThreadLoss }
  /** The slot is empty. Its thread, if it had one, has finished all that it had read. */
  | { readonly kind: 'ended'; readonly slot: number };

export interface ThreadLoss {
  readonly thread: ThreadId;
  /** The message for the `ThreadLostError`. */
  readonly message: string;
  readonly status: ExitStatus | undefined;
  /** The slots of the threads that run children of the dead thread's actors. */
  readonly orphanHosts: readonly number[];
  /** Whether the thread died before it ran anything, so that no actor can start on it. */
  readonly neverStarted: boolean;
  /** The ids of the actors that were starting, and may have killed the thread. */
  readonly suspects: readonly string[];
  /** Whether a single suspect was all that was running. */
  readonly certain: boolean;
}
