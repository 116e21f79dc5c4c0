import { messageOf, Rejection, stoppedError } from '../errors.js';
import type { Address } from './address.js';
import { type Envelope, isUnanswered } from './envelope.js';
import type { Note } from './protocol.js';
import type { Ref } from './ref.js';
import { noticeDelayMs } from './respawns.js';
import type { Venue } from './venue.js';
import type { Watcher, Watches } from './watches.js';

interface Tied extends Watcher {
  readonly address: Address;
  readonly parent: Address | undefined;
  readonly venue: Venue & { readonly watches: Watches };
  reconsider(): void;
}

/** Whom an actor watches, and who waits on it outside its mailbox. These outlast a restart and end with a stop. */
export class Ties implements Watcher {
  readonly #actor: Tied;
  #watching: Map<string, Address> | undefined;
  #watcherSlots: Set<number> | undefined;
  #awaitingStart: Envelope[] | undefined;
  #detached: Set<Envelope> | undefined;

  constructor(actor: Tied) {
    this.#actor = actor;
  }

  watch(address: Address): void {
    this.#watching ??= new Map();
    if (this.#watching.has(address.id)) return;
    this.#watching.set(address.id, address);
    this.#actor.venue.watches.add(address, this);
  }

  unwatch(address: Address): void {
    if (this.#watching?.delete(address.id)) this.#actor.venue.watches.remove(address, this);
  }

  notifyTerminated(address: Address, cause: unknown): void {
    const actor = this.#actor;
    const delayMs = cause === undefined ? 0 : noticeDelayMs(actor.address.id, cause);
    if (delayMs === 0) actor.notifyTerminated(address, cause);
    else actor.venue.clock.after(delayMs, () => actor.notifyTerminated(address, cause));
  }

  /** False means that `unwatch` came while the notice was queued. */
  takeNotice(notice: Envelope): boolean {
    const [ref] = notice.args as [Ref];
    return this.#watching?.delete(ref.id) ?? false;
  }

  watchedFrom(slot: number): void {
    // The parent's thread is told in any case.
    if (slot === this.#actor.parent?.slot) return;
    this.#watcherSlots ??= new Set();
    this.#watcherSlots.add(slot);
  }

  awaitReady(envelope: Envelope): void {
    this.#awaitingStart ??= [];
    this.#awaitingStart.push(envelope);
  }

  answerReady(): void {
    for (const envelope of this.#awaitingStart?.splice(0) ?? []) envelope.resolve(undefined);
  }

  refuseReady(cause: unknown): void {
    for (const envelope of this.#awaitingStart?.splice(0) ?? [])
      this.#actor.venue.reports.undeliverable(envelope, cause);
  }

  get detaching(): boolean {
    return this.#detached !== undefined && this.#detached.size > 0;
  }

  detach(envelope: Envelope, promise: PromiseLike<unknown>): void {
    this.#detached ??= new Set();
    const detached = this.#detached.add(envelope);
    const onValue = (value: unknown): void => {
      detached.delete(envelope);
      envelope.resolve(value);
      this.#actor.reconsider();
    };
    const onError = (err: unknown): void => {
      const open = detached.delete(envelope);
      if (open && err instanceof Rejection) {
        this.#actor.venue.reports.rejection(envelope, err);
      } else if (open && isUnanswered(envelope)) {
        const [actor, method] = [envelope.to.path, envelope.method.name];
        const what = `${actor} failed in work detached from ${method}(): ${messageOf(err)}`;
        this.#actor.venue.reports.log('error', { actor, method, err }, what);
      }
      envelope.reject(err);
      this.#actor.reconsider();
    };
    Promise.resolve(promise).then(onValue, onError);
  }

  sever(cause: unknown): void {
    const { address, venue } = this.#actor;
    const terminated: Note = { kind: 'terminated', creator: address.creator, serial: address.serial };
    for (const watched of this.#watching?.values() ?? []) this.unwatch(watched);
    this.refuseReady(cause);
    for (const envelope of this.#detached ?? []) {
      envelope.reject(stoppedError(address.path, envelope.method.name, cause));
      venue.queue.defer(() => envelope.abortSignal());
    }
    this.#detached?.clear();
    for (const slot of this.#watcherSlots ?? []) venue.peers.note(slot, terminated, cause);
  }
}
