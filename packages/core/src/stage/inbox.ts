import type { Address, ThreadId } from '../actor/address.js';
import type { Blueprint } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import type { Envelope } from '../actor/envelope.js';
import type { Note, Rebirth, Signal } from '../actor/protocol.js';
import type { Venue } from '../actor/venue.js';

/** A thread, as what arrives on it sees it. */
export interface Inbox extends Venue {
  readonly thread: ThreadId;
  readonly progress: Venue['progress'] & { of(request: Envelope | undefined, report: (at: number) => void): number };
  readonly directory: {
    find(address: Address): Cell | undefined;
    /** Returns the recipient, if it is there. */
    deliver(envelope: Envelope): Cell | undefined;
    create(serial: number, blueprint: Blueprint, reborn: Rebirth | undefined): void;
    signal(to: Address, signal: Signal, payload: unknown, fromSlot: number): void;
  };
  note(note: Note, payload: unknown, fromSlot: number): void;
}
