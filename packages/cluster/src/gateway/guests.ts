import {
  type Address,
  Child,
  type Family,
  FOREIGN,
  MAIN_SLOT,
  messageOf,
  Pedigree,
  RecentMap,
  type Stage,
} from '@corecast/core/remote';
import type { Decoded } from '../transport/framer.js';
import type { NoticeOf } from '../transport/frames.js';
import type { Types } from '../types.js';
import type { Correspondent } from './correspondent.js';
import { memberOf, type Passports, prefixOf } from './passports.js';

interface Guest {
  readonly stem: string;
  readonly child: Child;
  readonly from: Correspondent;
  readonly endAlias: () => void;
  restartSignals: number;
  /** Whether its deputy is to hear no more of it. */
  orphaned: boolean;
}

/** A spawn that waits for the last child at its path to stop, with the signals that have followed it. */
interface Postponed {
  readonly from: Correspondent;
  readonly acts: (() => void)[];
}

/** A guess: enough that the messages that cross a child's end can say why it ended. */
const REMEMBERED_ENDS = 256;

/** The children of other members' actors that run here. It stands in for their parents, and decides nothing. */
export class Guests implements Family {
  readonly venue: Stage;
  readonly replaces = undefined;
  /** Why some have ended, by stem. */
  readonly causes = new RecentMap<string, unknown>(REMEMBERED_ENDS);
  readonly #types: Types;
  readonly #passports: Passports;
  readonly #inOrder: (act: () => void) => void;
  readonly #byStem = new Map<string, Guest>();
  readonly #byChild = new Map<Child, Guest>();
  /** By path, the stops of those that have lost their parents. */
  readonly #orphans = new Map<string, Promise<void>>();
  readonly #postponed = new Map<string, Postponed>();
  #closed = false;

  /** @param inOrder acts after all that this member's threads have sent before */
  constructor(stage: Stage, types: Types, passports: Passports, inOrder: (act: () => void) => void) {
    this.venue = stage;
    this.#types = types;
    this.#passports = passports;
    this.#inOrder = inOrder;
  }

  /** @throws if the notice makes no sense */
  spawn(from: Correspondent, notice: NoticeOf<'spawn'>, payload: Decoded): void {
    const [, stem, parentStem] = notice;
    const [{ path }, parent] = [this.#addressOn(from, stem), this.#addressOn(from, parentStem)];
    if (this.#byStem.has(stem) || this.#postponed.has(stem)) throw new Error('a child is spawned twice');
    const build = (): void => this.#build(from, notice, payload, path, parent);
    const predecessor = this.#orphans.get(path);
    if (predecessor === undefined) {
      build();
      return;
    }
    const postponed = { from, acts: [build] };
    this.#postponed.set(stem, postponed);
    void predecessor.then(() => {
      if (this.#postponed.delete(stem)) for (const act of postponed.acts) act();
    });
  }

  #build(from: Correspondent, notice: NoticeOf<'spawn'>, payload: Decoded, path: string, parent: Address): void {
    const [, stem, , typeName, dispatcherId, mailboxId, reborn] = notice;
    try {
      if (!Array.isArray(payload)) throw payload.error;
      const [error, ...args] = payload;
      const pedigree = this.#pedigree(parent, typeName, dispatcherId, mailboxId);
      const { spawner, placement, offspring } = this.venue;
      const blueprint = pedigree.blueprint(path, this.venue.codec.keep(args));
      const address = blueprint.addressAt(placement.place(pedigree.dispatcher), spawner.nextSerial());
      const child = new Child(this, blueprint, address, undefined);
      const endAlias = this.#passports.alias(stem, child.ref);
      const guest = { stem, child, from, endAlias, restartSignals: 0, orphaned: false };
      this.#byStem.set(stem, guest);
      this.#byChild.set(child, guest);
      offspring.add(child);
      // The slot may have had another thread, whose link must be closed before anything is sent.
      this.venue.catchUp();
      from.notify(['spawned', stem]);
      child.launch(reborn ? { error } : undefined);
    } catch (error) {
      from.notify(['refused', stem], this.venue.codec.thrown(error));
    }
  }

  /** @throws if the notice makes no sense */
  signal(from: Correspondent, notice: NoticeOf<'signal'>, error: unknown): void {
    const [, stem] = notice;
    const order = orderIn(notice, error, from.member.name);
    const act = (): void => {
      const guest = this.#byStem.get(stem);
      if (guest?.from === from) order(guest);
    };
    const postponed = this.#postponed.get(stem);
    if (postponed === undefined) act();
    else postponed.acts.push(act);
  }

  /** Stops those of one member, or else all and takes no more. To their parents they are lost, once the members part. */
  async dismiss(cause: Error, from?: Correspondent): Promise<void> {
    this.#closed ||= from === undefined;
    for (const [stem, each] of this.#postponed) if ((from ?? each.from) === each.from) this.#postponed.delete(stem);
    const guests = [...this.#byStem.values()].filter((guest) => from === undefined || guest.from === from);
    const stops = guests.map((guest) => {
      guest.orphaned = true;
      guest.from.notify(['leaving', guest.stem]);
      guest.child.bar('/');
      guest.child.stop(cause);
      const { address } = guest.child;
      const stopped = this.venue.watches.whenStopped(address).then(() => void this.#orphans.delete(address.path));
      this.#orphans.set(address.path, stopped);
      return stopped;
    });
    await Promise.all(stops);
  }

  // As the parent.

  failed(child: Child): void {
    const { from, stem, restartSignals } = this.#byChild.get(child)!;
    const [error, origin] = [this.venue.codec.thrown(child.error), child.origin];
    this.#inOrder(() => from.notify(['failed', stem, restartSignals, origin], error));
  }

  ended(child: Child): void {
    const { from, stem, endAlias, orphaned } = this.#byChild.get(child)!;
    const cause = this.venue.graves.get(child.address.id);
    this.#byChild.delete(child);
    this.#byStem.delete(stem);
    if (cause !== undefined) this.causes.set(stem, cause);
    this.#inOrder(() => {
      endAlias();
      if (!orphaned) from.notify(['terminated', stem], this.venue.codec.thrown(cause));
    });
  }

  stopped(): void {}

  #addressOn(member: Correspondent, stem: string): Address {
    const { address } = this.#passports.refAt(stem);
    if (address.creator === FOREIGN && memberOf(stem) === member.member.id) return address;
    throw new Error("a child is not its sender's");
  }

  #pedigree(parent: Address, typeName: string, dispatcherId: string, mailboxId: string): Pedigree {
    const { catalog, thread } = this.venue;
    const type = this.#types.actors.get(typeName);
    if (this.#closed) throw new Error('its member is leaving');
    if (type === undefined)
      throw new Error(`${JSON.stringify(typeName)} is not among the types that its member gave Cluster.join`);
    const dispatcher = this.#configured('dispatcher', dispatcherId) ?? this.venue.settings.defaultDispatcher;
    const mailbox = this.#configured('mailbox', mailboxId) ?? dispatcher.mailbox;
    const traits = { source: catalog.classKey(type), dispatcher, mailbox, queue: undefined };
    // A foreign address leads to this thread, so the child's notes to its parent come here.
    return new Pedigree(traits, parent, thread, [MAIN_SLOT]);
  }

  /** An id is any path in the config, and an error may quote the value there. So that stays in this member's log. */
  #configured<Kind extends 'dispatcher' | 'mailbox'>(kind: Kind, id: string) {
    try {
      return id === '' ? undefined : (this.venue.settings[kind](id) as ReturnType<Stage['settings'][Kind]>);
    } catch (err) {
      this.venue.reports.log('warn', { err }, `A child of another member is refused: ${messageOf(err)}`);
      throw new Error(`its member has no usable ${kind} ${JSON.stringify(id)}. That member's log says why`);
    }
  }
}

/** @throws if the signal is none that a parent sends */
function orderIn([, , kind, path, number]: NoticeOf<'signal'>, error: unknown, sender: string): (guest: Guest) => void {
  const undecided = ({ state }: Child): boolean => state === 'failed' || state === 'escalated';
  if (kind === 'resume') return ({ child }) => undecided(child) && child.resume();
  if (kind === 'escalated') return ({ child }) => undecided(child) && child.escalate();
  if (kind === 'stop') return ({ child }) => child.stop(error);
  if (kind === 'hold') return ({ child }) => child.hold(number === 1);
  if (kind === 'bar') return ({ child }) => child.bar(path === '/' ? path : prefixOf(sender) + path);
  if (kind !== 'restart' || !(number >= 0)) throw new Error('a signal is unknown');
  return (guest) => {
    guest.restartSignals++;
    guest.child.restart(error, number);
  };
}
