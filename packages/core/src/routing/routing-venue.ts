import type { Codec, Deferred } from '@corecast/wire';
import type { ActorRef } from '../actor/actor-ref.js';
import type { Address, ThreadId } from '../actor/address.js';
import type { Envelope, Terms } from '../actor/envelope.js';
import type { Method } from '../actor/method.js';
import type { Peers, Route } from '../actor/protocol.js';
import type { Venue } from '../actor/venue.js';
import type { Watches } from '../actor/watches.js';
import type { Following } from './service-view.js';

interface EnvelopeMaker {
  open(
    to: Address,
    method: Method,
    args: unknown[] | Deferred,
    askId: number,
    terms: Terms | undefined,
    argsBytes: number,
  ): Envelope;
}

/** What routers need of the thread that they send from. */
export interface RoutingVenue extends Venue {
  readonly thread: ThreadId;
  readonly watches: Watches;
  readonly peers: Peers & {
    readonly local: Route & {
      readonly openAsks: EnvelopeMaker;
      copyArgs(to: Address, method: Method, args: unknown[]): unknown[];
    };
    /** Undefined if the thread has gone. */
    asksOf(thread: ThreadId): EnvelopeMaker | undefined;
    countPooled(thread: ThreadId): void;
    /** For the runtime's own records, which the limits on messages must not refuse. */
    readonly recordCodec: Codec;
  };
  readonly listings: { follow(service: string, changed: () => void): Following };
  resolve(path: string): Promise<ActorRef | undefined>;
  isAlive(thread: ThreadId): boolean;
  catchUp(): void;
}

/** A router that holds state between messages, from its first until its pool or group has stopped. */
export interface Engaged {
  /** Whether it holds back no message. Whatever makes this true wakes the thread, which may be waiting for it. */
  readonly drained: boolean;
  /** The thread's alarm has been raised, perhaps for its sake. */
  look?(): void;
  threadLost?(slot: number): void;
}
