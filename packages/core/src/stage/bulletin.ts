/**
 * How every thread learns that another has come or gone. The main thread gives each thread one bulletin, and then
 * raises the count in the thread table. A thread reads up to that count before it reads any frame, so it always knows
 * at least what the frame's sender knew.
 */
import type { MessagePort } from 'node:worker_threads';
import type { ThreadId } from '../actor/address.js';

export interface Loss {
  readonly thread: ThreadId;
  /** For the `ThreadLostError`. */
  readonly message: string;
  /** The slots of the threads that host children of the dead thread's actors. */
  readonly orphanHosts: readonly number[];
  /** True if the thread never ran, so that no actor on it can start. */
  readonly stillborn: boolean;
  /** The ids of the actors that were starting, and may have taken the thread down. */
  readonly suspects: readonly string[];
  /** True if nothing but the one suspect was running. */
  readonly certain: boolean;
}

export type Bulletin =
  | { readonly kind: 'linked'; readonly links: readonly { readonly thread: ThreadId; readonly port: MessagePort }[] }
  /** The thread has died, and another will take its slot. */
  | { readonly kind: 'lost'; readonly loss: Loss }
  /** The slot is empty. Its thread, if it had one, finished all that it had read. */
  | { readonly kind: 'ended'; readonly slot: number };
