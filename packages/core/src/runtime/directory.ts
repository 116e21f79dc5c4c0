/**
 * The actors on one thread, and what becomes of a message or a signal for one that is not here.
 *
 * A ref can outrun its actor, since the create frame and a third thread's message come by different rings; and a lost
 * actor may be created again. So what arrives for an absent actor waits, unless the actor is known to be gone. It is gone
 * if its creator has died. It is also gone if its serial lies among those that the creator has sent here, for they come
 * in order, unless its address is reusable. In any other case the creator is asked, and answers with `gone` if, or when,
 * that is so.
 */

import { ActorCell } from '../actor/actor-cell.js';
import type { Cell } from '../actor/cell.js';
import type { RuntimeContext } from '../actor/runtime-context.js';
import { MemoryAccount } from '../mailbox/memory-account.js';
import { type Address, slotOf, THREAD, type ThreadId } from '../protocol/address.js';
import type { RecreateCause, Signal } from '../protocol/control.js';
import { Envelope } from '../protocol/envelope.js';
import { FLUSH, type Method, READY } from '../protocol/method.js';
import type { Recipients } from '../protocol/peer.js';
import type { ChildSpec } from '../protocol/props.js';
import type { Extensions } from './extension.js';

/** Takes what is sent to one kind of virtual address. */
export interface AddressOwner {
  deliver(envelope: Envelope): void;
  /** Left out, signals are ignored. */
  signal?(to: Address, signal: Signal, fromSlot: number): void;
  /** Whether the message should start a thread that has ended for its `idle-timeout`. Left out, none does. */
  needsThread?(envelope: Envelope): boolean;
  /** The cell that takes the address's messages at present. */
  find?(address: Address): Cell | undefined;
  /** For a request that the owner holds, and no cell. Left out, such a request makes no progress. */
  lastProgress?(request: Envelope): number;
}

/** Is offered each message to an actor before the actor is looked up. */
export interface MailInterceptor {
  /** True means that it has taken the message over. */
  intercept(envelope: Envelope): boolean;
}

interface PendingSignal {
  readonly to: Address;
  readonly signal: Signal;
  readonly payload: unknown;
  readonly fromSlot: number;
}

type Mail = Envelope | PendingSignal;

/** What has arrived for one actor that is not here. */
interface AbsentActor {
  mail: Mail[];
  readonly account: MemoryAccount;
  /** When the first of it came. */
  readonly since: number;
  /** The length at which the dead letters among it are next removed. */
  sweepAt: number;
}

/** The actors that one creator has placed here. Both maps are by serial. */
class CreatorTable {
  readonly cells = new Map<number, Cell>();
  readonly absent = new Map<number, AbsentActor>();
  firstSerial = Infinity;
  lastSerial = 0;
  /** The creator has either died, or is so new that this thread has yet to read of it. */
  inDoubt = false;
}

/** A guess at how many of a thread's actors are busy at a time. A miss costs two look-ups in maps. */
const CACHED_CELLS = 1024;

export class Directory implements Recipients {
  interceptor: MailInterceptor | undefined;
  readonly #runtime: RuntimeContext;
  readonly #extensions: Extensions;
  readonly #creators = new Map<ThreadId, CreatorTable>();
  readonly #cache: (Cell | undefined)[] = new Array(CACHED_CELLS).fill(undefined);
  readonly #cachedCreators: ThreadId[] = new Array(CACHED_CELLS).fill(0);
  readonly #threadRequests = new Map<Method, (request: Envelope) => void>();
  /** By kind. */
  readonly #owners = new Map<number, AddressOwner>([
    [THREAD, { deliver: (request) => this.#threadRequests.get(request.method)!(request) }],
  ]);
  #hasCallingThreadActors = false;
  #cellCount = 0;

  constructor(runtime: RuntimeContext, extensions: Extensions) {
    this.#runtime = runtime;
    this.#extensions = extensions;
  }

  registerAddressKind(kind: number, owner: AddressOwner): void {
    this.#owners.set(kind, owner);
  }

  /** Has `answer` take the requests with this method to `threadAddress`. */
  serve(method: Method, answer: (request: Envelope) => void): void {
    this.#threadRequests.set(method, answer);
  }

  /** How many actors are here or are expected. */
  get size(): number {
    return [...this.#creators.values()].reduce((sum, { cells, absent }) => sum + cells.size + absent.size, 0);
  }

  get hasCells(): boolean {
    return this.#cellCount > 0;
  }

  /** Whether the message may be for an actor that is yet to be placed, and so is no dead letter for want of a thread. */
  needsThread(envelope: Envelope): boolean {
    const { isVirtual, creator } = envelope.to;
    return isVirtual ? (this.#owners.get(creator)!.needsThread?.(envelope) ?? false) : awaitsReplacement(envelope);
  }

  /** Visits at least the cells that are here throughout, and ends however fast others come. */
  *cells(): Generator<Cell> {
    for (const { cells } of [...this.#creators.values()]) {
      let left = cells.size;
      for (const cell of cells.values()) {
        if (left-- === 0) break;
        yield cell;
      }
    }
  }

  createdBy(creator: ThreadId): Cell[] {
    return [...(this.#creators.get(creator)?.cells.values() ?? [])];
  }

  find(address: Address): Cell | undefined {
    if (address.isVirtual) return this.#owners.get(address.creator)!.find?.(address);
    return this.findBySerial(address.creator, address.serial);
  }

  findBySerial(creator: ThreadId, serial: number): Cell | undefined {
    const index = cacheIndex(creator, serial);
    const cached = this.#cache[index];
    if (cached?.serial === serial && this.#cachedCreators[index] === creator) return cached;
    return this.#lookUp(creator, serial, index);
  }

  #lookUp(creator: ThreadId, serial: number, cacheAt: number): Cell | undefined {
    this.#cachedCreators[cacheAt] = creator;
    this.#cache[cacheAt] = this.#creators.get(creator)?.cells.get(serial);
    return this.#cache[cacheAt];
  }

  // From peers.

  deliver(envelope: Envelope, local = false): void {
    const { to } = envelope;
    if (this.interceptor !== undefined && to.creator !== THREAD && this.interceptor.intercept(envelope)) return;
    if (to.isVirtual) {
      this.#owners.get(to.creator)!.deliver(envelope);
      return;
    }
    const cell = this.findBySerial(to.creator, to.serial);
    if (cell === undefined) {
      this.#holdForAbsent(envelope);
      return;
    }
    cell.deliver(envelope);
    if (local && this.#hasCallingThreadActors && runsOnCaller(cell)) cell.runNow();
  }

  signal(to: Address, signal: Signal, payload: unknown, fromSlot: number): void {
    if (to.isVirtual) {
      this.#owners.get(to.creator)!.signal?.(to, signal, fromSlot);
      return;
    }
    const cell = this.find(to);
    if (cell !== undefined) cell.signal(signal, payload, fromSlot);
    else this.#holdForAbsent({ to, signal, payload, fromSlot });
  }

  completed(envelope: Envelope): void {
    this.find(envelope.to)?.schedule?.();
  }

  withdraw(envelope: Envelope): void {
    this.find(envelope.to)?.withdraw(envelope);
  }

  lastProgress(request: Envelope): number {
    if (request.status !== 'queued') return request.since ?? -Infinity;
    // An interceptor keeps messages only briefly.
    if (this.interceptor !== undefined) return this.#runtime.clock.now();
    const { to } = request;
    return (
      this.find(to)?.lastProgress(request) ??
      this.#owners.get(to.creator)?.lastProgress?.(request) ??
      this.#creators.get(to.creator)?.absent.get(to.serial)?.since ??
      -Infinity
    );
  }

  create(serial: number, spec: ChildSpec, cause?: RecreateCause): Cell {
    const { creator, createdBy, parent } = spec.props;
    const restart = cause === 'replacement' ? undefined : cause;
    const cell =
      createdBy === undefined
        ? new ActorCell(this.#runtime, serial, spec, restart)
        : this.#extensions.for(createdBy).createCell!(createdBy.data as never, serial, spec, restart);
    this.#hasCallingThreadActors ||= runsOnCaller(cell);
    const table = this.#tableOf(creator);
    table.cells.set(serial, cell);
    this.#cellCount++;
    if (cause === undefined) {
      table.firstSerial = Math.min(table.firstSerial, serial);
      table.lastSerial = serial;
    }
    cell.start();
    if (table.absent.size === 0) return cell;
    for (const mail of takeMail(table, serial)) {
      if (mail instanceof Envelope) cell.deliver(mail);
      else if (!isStale(mail, parent)) cell.signal(mail.signal, mail.payload, mail.fromSlot);
    }
    return cell;
  }

  // Actors that have gone.

  remove({ creator, serial }: Cell): void {
    const table = this.#creators.get(creator);
    this.#cache[cacheIndex(creator, serial)] = undefined;
    if (table?.cells.delete(serial)) this.#cellCount--;
    if (table?.cells.size === 0 && !table.inDoubt && !this.#runtime.peers.isAlive(creator))
      this.#creators.delete(creator);
  }

  /** The actor will never come, so what waits for it is refused. */
  gone(creator: ThreadId, serial: number, cause: unknown): void {
    const table = this.#creators.get(creator);
    for (const mail of table === undefined ? [] : takeMail(table, serial)) this.#refuse(mail, cause);
  }

  /** Gives up on the actors that dead creators had yet to send. */
  forgetDeadCreators(cause: unknown): void {
    for (const [creator, table] of this.#creators) {
      if (table.inDoubt || this.#runtime.peers.isAlive(creator)) continue;
      for (const serial of table.absent.keys()) this.gone(creator, serial, cause);
      if (table.cells.size === 0) this.#creators.delete(creator);
    }
  }

  /** Drops every actor, without running its hooks. */
  close(): void {
    for (const { cells } of this.#creators.values()) for (const cell of cells.values()) cell.kill();
    this.#creators.clear();
    this.#cellCount = 0;
    this.#cache.fill(undefined);
  }

  // Actors that are absent.

  #holdForAbsent(mail: Mail): void {
    const { slot, creator, serial } = mail.to;
    const isHere = slot === this.#runtime.slot;
    // Once a thread has ended, only the creator can tell a watcher why.
    const table = isHere || isSignal(mail, 'watch') ? this.#tableUnlessDead(creator) : undefined;
    const hasBeenHere = isHere && table !== undefined && serial >= table.firstSerial && serial <= table.lastSerial;
    if (table === undefined || (hasBeenHere && !awaitsReplacement(mail))) {
      this.#refuse(mail, undefined);
    } else if (table.absent.has(serial)) {
      this.#hold(mail, table.absent.get(serial)!);
    } else {
      const { clock, memory } = this.#runtime;
      const actor = { mail: [], account: new MemoryAccount(memory), since: clock.now(), sweepAt: 0 };
      table.absent.set(serial, actor);
      this.#hold(mail, actor);
      if (!table.inDoubt) this.#locate(creator, serial);
    }
  }

  #hold(mail: Mail, actor: AbsentActor): void {
    if (mail instanceof Envelope && (mail.status === 'dead' || !actor.account.admit(mail))) return;
    if (actor.mail.push(mail) > actor.sweepAt) {
      actor.mail = actor.mail.filter((each) => !(each instanceof Envelope && each.status === 'dead'));
      actor.sweepAt = 2 * actor.mail.length;
    }
    if (!isReady(mail) && !isSignal(mail, 'escalated')) return;
    // A lost actor whose failure is escalated is not created again before its parent's handler settles.
    const escalation = actor.mail.find((each) => isSignal(each, 'escalated')) as PendingSignal | undefined;
    if (escalation !== undefined)
      for (const ready of actor.mail.filter(isReady)) this.#refuse(ready, escalation.payload);
  }

  #locate(creator: ThreadId, serial: number): void {
    this.#runtime.peers.control(slotOf(creator), { kind: 'locate', serial });
  }

  #refuse(mail: Mail, knownCause: unknown): void {
    const runtime = this.#runtime;
    const { creator, serial, path, id } = mail.to;
    const cause = knownCause ?? runtime.tombstones.get(id);
    if (mail instanceof Envelope) {
      mail.release();
      runtime.reporter.undeliverable(mail, cause);
    } else if (mail.signal.kind === 'watch') {
      // An actor that died with its thread has not stopped until its descendants on other threads have.
      void runtime
        .orphansStopped(path)
        .then(() => runtime.peers.control(mail.fromSlot, { kind: 'absent', creator, serial }, cause));
    }
  }

  #tableUnlessDead(creator: ThreadId): CreatorTable | undefined {
    const { peers, queue } = this.#runtime;
    if (peers.isAlive(creator)) return this.#tableOf(creator);
    if (!peers.isBehind) return undefined;
    const table = this.#tableOf(creator);
    if (table.inDoubt) return table;
    table.inDoubt = true;
    // Topology events cannot be read in the middle of a frame.
    queue.defer(() => {
      peers.catchUp();
      table.inDoubt = false;
      if (!peers.isAlive(creator)) this.forgetDeadCreators(undefined);
      else for (const serial of table.absent.keys()) this.#locate(creator, serial);
    });
    return table;
  }

  #tableOf(creator: ThreadId): CreatorTable {
    if (!this.#creators.has(creator)) this.#creators.set(creator, new CreatorTable());
    return this.#creators.get(creator)!;
  }
}

function runsOnCaller(cell: Cell): cell is ActorCell {
  return cell instanceof ActorCell && cell.dispatcher.type === 'CallingThreadDispatcher';
}

function cacheIndex(creator: ThreadId, serial: number): number {
  return (serial + creator * 61) & (CACHED_CELLS - 1);
}

/** A flush waits too, or it would be answered before the messages that it follows. */
function awaitsReplacement(mail: Mail): boolean {
  return mail instanceof Envelope && (!mail.method.isSystem || mail.method === FLUSH) && mail.to.isReusable;
}

function isReady(mail: Mail): boolean {
  return mail instanceof Envelope && mail.method === READY;
}

function isSignal(mail: Mail, kind: Signal['kind']): boolean {
  return !(mail instanceof Envelope) && mail.signal.kind === kind;
}

/** A parent's signals follow its create frame, so one that came earlier was meant for the address's last actor. */
function isStale({ signal, fromSlot }: PendingSignal, parent: Address | undefined): boolean {
  return fromSlot === parent?.slot && signal.kind !== 'watch';
}

function takeMail({ absent }: CreatorTable, serial: number): readonly Mail[] {
  const mail = absent.get(serial)?.mail ?? [];
  absent.delete(serial);
  for (const each of mail) if (each instanceof Envelope) each.release();
  return mail;
}
