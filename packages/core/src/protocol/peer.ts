import type { Packet } from '@corecast/wire';
import type { Address } from './address.js';
import type { ControlMessage, RecreateCause, Signal } from './control.js';
import type { Envelope } from './envelope.js';
import type { ChildSpec } from './props.js';

/** Carries messages towards their recipient. */
export interface Route {
  /** Takes the envelope over. Throws `SerializationError` or `OverloadedError`, and has sent nothing then. */
  send(envelope: Envelope): void;
  /** The asker has given up. */
  cancel(askId: number): void;
  /** Lets a stream send this many more items. */
  credit(askId: number, items: number): void;
  /** For a route that keeps asks in a queue: when that queue last moved. Undefined if the ask is not in it. */
  lastProgress?(askId: number): number | undefined;
}

/** A thread as a destination: another one, or this one. What is given to one peer arrives in the order given. */
export interface Peer extends Route {
  readonly slot: number;
  /** Like `send`, for arguments that the packet holds already, after a frame's head. The caller keeps the packet. */
  sendEncoded(envelope: Envelope, packet: Packet): void;
  create(serial: number, spec: ChildSpec, cause?: RecreateCause): void;
  signal(to: Address, signal: Signal, payload?: unknown): void;
  control(message: ControlMessage, payload?: unknown): void;
}

/** The peers of one thread. `PeerTable` implements it. */
export interface Peers {
  /** For a slot with no thread it gives this thread, which finds no actor and so makes the dead letter. */
  at(slot: number): Peer;
  /** Sets the alarm of the slot's thread, which then reads all its links, and records that it is active, before its next message. */
  alarm(slot: number): void;
  /** The latest time at which an ask to the slot's thread can have made progress. Asks that thread for the exact one. */
  inquire(slot: number, askId: number): number;
}

/** The actors of this thread, as the destination of what peers bring. `Directory` implements it. */
export interface Recipients {
  /** @param local whether the sender is on this thread, so that an actor of a `CallingThreadDispatcher` runs at once */
  deliver(envelope: Envelope, local?: boolean): void;
  /** A message that has been delivered has got its arguments, or has become a dead letter for want of them. */
  completed(envelope: Envelope): void;
  /** The asker has given up on a message that no actor has begun on. */
  withdraw(envelope: Envelope): void;
  /** When the request last made progress here. -Infinity if it has made none. */
  lastProgress(envelope: Envelope): number;
  create(serial: number, spec: ChildSpec, cause: RecreateCause | undefined): void;
  signal(to: Address, signal: Signal, payload: unknown, fromSlot: number): void;
}
