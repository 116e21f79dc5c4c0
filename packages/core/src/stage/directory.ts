/**
 * The actors on one thread, and what becomes of mail for one that is not here.
 *
 * A ref can outrun its actor, since the create frame and a third thread's message come by different rings; and a lost
 * actor may be built anew. So mail for an absent actor waits, unless the actor is known to be gone. It is gone if its
 * creator has died, or if its serial lies among those that the creator has sent here, for they come in order, unless
 * it is a routee, which is replaced. In any other case the creator is asked, and answers with `gone` if, or when, that is so.
 */

import { type Address, actorId, ENTITY, isKnownByStem, slotOf, type ThreadId } from '../actor/address.js';
import type { Blueprint } from '../actor/blueprint.js';
import { Cell, type CellVenue } from '../actor/cell.js';
import { isEntityAddress } from '../actor/entity-address.js';
import { Envelope } from '../actor/envelope.js';
import { AWAIT_ORPHANS, AWAIT_TURNS, FIND_ABSENT, isSystemMethod, READY } from '../actor/method.js';
import type { Rebirth, Signal } from '../actor/protocol.js';
import { MemoryAccount } from '../mailbox/mailbox-memory.js';
import type { RecentMap } from '../recent-map.js';
import type { Gateway } from '../remote/gateway.js';

export interface DirectoryVenue extends CellVenue {
  /** The failures that stopped actors lately, by actor id. */
  readonly graves: RecentMap<string, unknown>;
  readonly orphans: { answer(request: Envelope): void };
  readonly routers: { feed(routee: Cell, queue: SharedArrayBuffer): void };
  readonly entities: { find(address: Address): Cell | undefined; deliver(envelope: Envelope): void };
  /** On the main thread of a clustered system. */
  readonly gateway: Gateway | undefined;
  readonly behind: boolean;
  isAlive(thread: ThreadId): boolean;
  catchUp(): void;
}

interface Signalled {
  readonly to: Address;
  readonly signal: Signal;
  readonly payload: unknown;
  readonly fromSlot: number;
}

type Mail = Envelope | Signalled;

/** The mail for one actor that is not here. */
interface Waiting {
  mail: Mail[];
  readonly account: MemoryAccount;
  /** The length at which the dead letters among it are next taken out. */
  sweepAt: number;
}

/** What one creator has placed here, all by serial. */
class Brood {
  readonly cells = new Map<number, Cell>();
  readonly waiting = new Map<number, Waiting>();
  firstSerial = Infinity;
  lastSerial = 0;
  /** The creator has either died, or is so new that this thread has yet to read of it. */
  inDoubt = false;
}

/** A guess at how many of a thread's actors are busy at a time. A miss costs two look-ups in maps. */
const RECENT = 1024;

export class Directory {
  readonly #recent: (Cell | undefined)[] = new Array(RECENT).fill(undefined);
  readonly #venue: DirectoryVenue;
  readonly #broods = new Map<ThreadId, Brood>();

  constructor(venue: DirectoryVenue) {
    this.#venue = venue;
  }

  /** The actors that are here or awaited. */
  get size(): number {
    return [...this.#broods.values()].reduce((sum, { cells, waiting }) => sum + cells.size + waiting.size, 0);
  }

  /** Visits at least the actors that are here throughout, and ends however fast others come. */
  *cells(): Generator<Cell> {
    for (const { cells } of [...this.#broods.values()]) {
      let left = cells.size;
      for (const cell of cells.values()) {
        if (left-- === 0) break;
        yield cell;
      }
    }
  }

  find(address: Address): Cell | undefined {
    const { creator, serial } = address;
    if (isKnownByStem(creator)) return creator === ENTITY ? this.#venue.entities.find(address) : undefined;
    const recent = this.#recent[recentIndex(creator, serial)];
    if (recent?.isAt(address)) return recent;
    const cell = this.#broods.get(creator)?.cells.get(serial);
    this.#recent[recentIndex(creator, serial)] = cell;
    return cell;
  }

  deliver(envelope: Envelope): Cell | undefined {
    if (isKnownByStem(envelope.to.creator)) return void this.#deliverByStem(envelope);
    const cell = this.find(envelope.to);
    if (cell !== undefined) cell.deliver(envelope);
    else if (envelope.method === AWAIT_ORPHANS) this.#venue.orphans.answer(envelope);
    else if (envelope.method === AWAIT_TURNS) this.#venue.queue.afterTurns(() => envelope.resolve(undefined));
    else if (envelope.method === FIND_ABSENT) envelope.resolve(this.#absent(envelope.args as [number[]]));
    else this.#hold(envelope);
    return cell;
  }

  #absent([actors]: [number[]]): number[] {
    const absent: number[] = [];
    for (let at = 0; at < actors.length; at += 2)
      if (!this.#broods.get(actors[at]!)?.cells.has(actors[at + 1]!)) absent.push(at / 2);
    return absent;
  }

  #deliverByStem(envelope: Envelope): void {
    const { entities, gateway, reports } = this.#venue;
    if (envelope.to.creator === ENTITY) entities.deliver(envelope);
    else if (gateway !== undefined) gateway.deliver(envelope);
    // Mail for the main thread comes here once this one has ended.
    else reports.undeliverable(envelope, undefined);
  }

  signal(to: Address, signal: Signal, payload: unknown, fromSlot: number): void {
    // Only a watch can be for an entity, and an entity never ends.
    if (isEntityAddress(to)) return;
    const cell = this.find(to);
    if (cell !== undefined) cell.signal(signal, payload, fromSlot);
    else if (isKnownByStem(to.creator)) this.#venue.gateway?.signal(to, signal, fromSlot);
    else this.#hold({ to, signal, payload, fromSlot });
  }

  create(serial: number, blueprint: Blueprint, reborn?: Rebirth): Cell {
    const { creator, queue, emigrates } = blueprint.pedigree;
    const cell = emigrates
      ? this.#venue.gateway!.deputy(serial, blueprint)
      : new Cell(this.#venue, serial, blueprint, reborn === 'afresh' ? undefined : reborn);
    if (queue !== undefined) this.#venue.routers.feed(cell, queue);
    const brood = this.#broodOf(creator);
    brood.cells.set(serial, cell);
    if (reborn === undefined) {
      brood.firstSerial = Math.min(brood.firstSerial, serial);
      brood.lastSerial = serial;
    }
    this.#venue.queue.admit(cell, blueprint.pedigree.depth);
    if (brood.waiting.size === 0) return cell;
    for (const mail of takeWaiting(brood, serial)) {
      if (mail instanceof Envelope) cell.deliver(mail);
      else if (!isStale(mail, cell.parent)) cell.signal(mail.signal, mail.payload, mail.fromSlot);
    }
    return cell;
  }

  remove({ creator, serial }: Address): void {
    const brood = this.#broods.get(creator);
    this.#recent[recentIndex(creator, serial)] = undefined;
    brood?.cells.delete(serial);
    if (brood?.cells.size === 0 && !brood.inDoubt && !this.#venue.isAlive(creator)) this.#broods.delete(creator);
  }

  gone(creator: ThreadId, serial: number, cause: unknown): void {
    const brood = this.#broods.get(creator);
    for (const mail of brood === undefined ? [] : takeWaiting(brood, serial)) this.#refuse(mail, cause);
  }

  /** Gives up on the actors that dead creators had yet to send. Returns those that the given one leaves behind. */
  outlive(creator: ThreadId | undefined, cause: unknown): Cell[] {
    for (const [each, brood] of this.#broods) {
      if (brood.inDoubt || this.#venue.isAlive(each)) continue;
      for (const serial of brood.waiting.keys()) this.gone(each, serial, cause);
      if (brood.cells.size === 0) this.#broods.delete(each);
    }
    return creator === undefined ? [] : [...(this.#broods.get(creator)?.cells.values() ?? [])];
  }

  /** Drops every actor, without its hooks. */
  close(): void {
    for (const { cells } of this.#broods.values()) {
      for (const cell of cells.values()) cell.abandon();
    }
    this.#broods.clear();
    this.#recent.fill(undefined);
  }

  #hold(mail: Mail): void {
    const { slot, creator, serial } = mail.to;
    const here = slot === this.#venue.slot;
    // Once a pinned thread has ended, only the creator can tell a watcher why.
    const brood = here || isWatch(mail) ? this.#broodUnlessDead(creator) : undefined;
    const hasBeenHere = here && brood !== undefined && serial >= brood.firstSerial && serial <= brood.lastSerial;
    if (brood === undefined || (hasBeenHere && !awaitsReplacement(mail))) {
      this.#refuse(mail, undefined);
    } else if (brood.waiting.has(serial)) {
      this.#keep(mail, brood.waiting.get(serial)!);
    } else {
      const waiting = { mail: [], account: new MemoryAccount(this.#venue), sweepAt: 0 };
      brood.waiting.set(serial, waiting);
      this.#keep(mail, waiting);
      if (!brood.inDoubt) this.#locate(creator, serial);
    }
  }

  #keep(mail: Mail, waiting: Waiting): void {
    if (mail instanceof Envelope && (mail.status === 'dead' || !waiting.account.admit(mail))) return;
    if (waiting.mail.push(mail) > waiting.sweepAt) {
      waiting.mail = waiting.mail.filter((each) => !(each instanceof Envelope && each.status === 'dead'));
      waiting.sweepAt = 2 * waiting.mail.length;
    }
    if (isReady(mail) || isEscalation(mail)) this.#refuseReady(waiting.mail);
  }

  #locate(creator: ThreadId, serial: number): void {
    this.#venue.peers.note(slotOf(creator), { kind: 'locate', serial });
  }

  #broodUnlessDead(creator: ThreadId): Brood | undefined {
    const venue = this.#venue;
    if (venue.isAlive(creator)) return this.#broodOf(creator);
    if (!venue.behind) return undefined;
    const brood = this.#broodOf(creator);
    if (brood.inDoubt) return brood;
    brood.inDoubt = true;
    // Bulletins cannot be read in the middle of a frame.
    venue.queue.defer(() => {
      venue.catchUp();
      brood.inDoubt = false;
      if (!venue.isAlive(creator)) this.outlive(undefined, undefined);
      else for (const serial of brood.waiting.keys()) this.#locate(creator, serial);
    });
    return brood;
  }

  /** A lost actor whose failure is escalated is not built anew before its parent's handler settles. */
  #refuseReady(waiting: readonly Mail[]): void {
    const escalation = waiting.find(isEscalation);
    if (escalation !== undefined) for (const mail of waiting.filter(isReady)) this.#refuse(mail, escalation.payload);
  }

  #refuse(mail: Mail, knownCause: unknown): void {
    const venue = this.#venue;
    const { creator, serial, path } = mail.to;
    const cause = knownCause ?? venue.graves.get(actorId(creator, serial));
    if (mail instanceof Envelope) {
      mail.release();
      venue.reports.undeliverable(mail, cause);
    } else if (mail.signal.kind === 'watch') {
      // An actor that died with its thread has not stopped until its descendants elsewhere have.
      void venue.orphansStopped(path).then(() => {
        venue.peers.note(mail.fromSlot, { kind: 'absent', creator, serial }, cause);
      });
    }
  }

  #broodOf(creator: ThreadId): Brood {
    let brood = this.#broods.get(creator);
    if (brood === undefined) {
      brood = new Brood();
      this.#broods.set(creator, brood);
    }
    return brood;
  }
}

function recentIndex(creator: ThreadId, serial: number): number {
  return (serial + creator * 61) & (RECENT - 1);
}

function awaitsReplacement(mail: Mail): boolean {
  return mail instanceof Envelope && !isSystemMethod(mail.method) && mail.to.isRoutee;
}

function isReady(mail: Mail): boolean {
  return mail instanceof Envelope && mail.method === READY;
}

function isWatch(mail: Mail): boolean {
  return !(mail instanceof Envelope) && mail.signal.kind === 'watch';
}

/** A parent's orders follow its create, so one that came earlier was meant for the address's last actor. */
function isStale({ signal, fromSlot }: Signalled, parent: Address | undefined): boolean {
  return fromSlot === parent?.slot && signal.kind !== 'watch';
}

function isEscalation(mail: Mail): mail is Signalled {
  return !(mail instanceof Envelope) && mail.signal.kind === 'escalated';
}

function takeWaiting({ waiting }: Brood, serial: number): readonly Mail[] {
  const mail = waiting.get(serial)?.mail ?? [];
  waiting.delete(serial);
  for (const each of mail) if (each instanceof Envelope) each.release();
  return mail;
}
