import type { ActorName } from '../protocol/address.js';
import type { Method } from '../protocol/method.js';
import type { ChildSpec } from '../protocol/props.js';

export interface RunningActor extends ActorName {
  readonly spec: ChildSpec;
}

/** Shows other threads what this one is running, so that they can name it when the thread hangs or dies. */
export interface Heartbeat {
  /** Shows the code that is now on the stack. Returns what was shown before, for `leave`. */
  enter(actor: RunningActor, method: Method): number;
  leave(previous: number): void;
  /** Lists a handler that awaits. Returns a token for `end`. */
  begin(actor: RunningActor, method: Method): number;
  end(token: number): void;
}

/** For the main thread, which no other thread watches. */
export const NO_HEARTBEAT: Heartbeat = { enter: () => 0, leave() {}, begin: () => 0, end() {} };
