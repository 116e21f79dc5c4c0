import type { Cancel } from '../clock.js';
import type { Mailbox } from '../mailbox/mailbox.js';
import type { Message } from './actor.js';
import type { Child } from './child.js';
import type { Children } from './children.js';
import type { Envelope } from './envelope.js';
import type { OriginTracker } from './failure-origin.js';
import type { Cause } from './protocol.js';
import type { Ties } from './ties.js';

/** What follows a cell's turns: for a routee its pool's queue, and for an entity its activation. */
export interface Feeder<Routee> {
  offer(routee: Routee): void;
  begins(routee: Routee, envelope: Envelope): void;
  uncount(envelope: Envelope): void;
  /** The cell begins to stop. */
  remove(routee: Routee): void;
  /** Whether it takes over a message that the stop has overtaken. */
  inherits?(envelope: Envelope): boolean;
  /** For a pool: how many messages wait in its queue. */
  backlog?(): number;
  /** For a routee: whether any message waits in its pool's queue. */
  readonly hasWork?: boolean;
}

/** Why a cell is not running. A healthy one has none of this. */
export interface Trouble {
  /** The failure that waits for a decision, or that the restart or stop is for. */
  cause?: Cause | undefined;
  message?: Message | undefined;
  /** The child whose failure this is. */
  escalatedBy?: Child | undefined;
  /** Whether the parent has escalated this failure. */
  escalated?: true;
  retired?: Promise<void>;
  cancelBackoff?: Cancel;
  /** Set during a backoff that the next message ends. */
  onMail?: (() => void) | undefined;
}

/** What most actors never have. They all share one that is empty, and an actor gets its own at the first change. */
export class Affairs<Routee> {
  mailbox: Mailbox | undefined;
  children: Children | undefined;
  ties: Ties | undefined;
  feeder: Feeder<Routee> | undefined;
  trouble: Trouble | undefined;
  /** For an instance that replaces a failed one. */
  origins: OriginTracker | undefined;
  /** Whether an ancestor has failed. */
  held = false;
  barredBy: string | undefined;
  restartSignals = 0;
}
