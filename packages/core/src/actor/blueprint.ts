import type { Deferred } from '@corecast/wire';
import type { DispatcherSettings, MailboxSettings } from '../config/index.js';
import type { ClassMeter } from '../observe/meters.js';
import { childPath, depthOf } from '../path.js';
import { Address, type ThreadId } from './address.js';

export type Constructor = new (...args: never[]) => object;

/** How the source of a child on another member begins. */
export const EMIGRANT = 'emigrant ';

export const NO_ARGS: unknown[] = [];

export interface Traits {
  /** A catalog key; or, if the actor stays on the spawning thread, its class or an exposed object. */
  readonly source: string | Constructor | { readonly exposed: object };
  readonly dispatcher: DispatcherSettings;
  readonly mailbox: MailboxSettings;
  /** For a routee: its pool's queue, if that has one. */
  readonly queue: SharedArrayBuffer | undefined;
}

/** What like children of one parent have in common. It is kept once for them all, and sent once. */
export class Pedigree implements Traits {
  readonly source: Traits['source'];
  readonly dispatcher: DispatcherSettings;
  readonly mailbox: MailboxSettings;
  readonly queue: SharedArrayBuffer | undefined;
  /** Undefined for the root. */
  readonly parent: Address | undefined;
  readonly creator: ThreadId;
  /** The slots of the ancestors, each once. */
  readonly lineage: readonly number[];
  /** How many ancestors there are. */
  readonly depth: number;
  /** For a child with no name and no arguments. */
  readonly plain: Blueprint;
  /** Whether the actor runs on another member, and its cell here only stands in for it. */
  readonly emigrates: boolean;
  /** Its class's, on this thread. Set at its first use. */
  meter: ClassMeter | undefined;

  constructor(traits: Traits, parent: Address | undefined, creator: ThreadId, lineage: readonly number[]) {
    this.source = traits.source;
    this.dispatcher = traits.dispatcher;
    this.mailbox = traits.mailbox;
    this.queue = traits.queue;
    this.emigrates = typeof this.source === 'string' && this.source.startsWith(EMIGRANT);
    this.parent = parent;
    this.creator = creator;
    this.lineage = lineage;
    this.plain = new Blueprint(this, parent === undefined ? '/' : childPath(parent.path, '$'), NO_ARGS);
    this.depth = depthOf(this.plain.stem);
  }

  has({ source, dispatcher, mailbox, queue }: Traits): boolean {
    return source === this.source && dispatcher === this.dispatcher && mailbox === this.mailbox && queue === this.queue;
  }

  /** @param path undefined for a generated name */
  blueprint(path: string | undefined, args: unknown[] | Deferred): Blueprint {
    if (path === undefined && Array.isArray(args) && args.length === 0) return this.plain;
    return new Blueprint(this, path ?? this.plain.stem, args);
  }
}

/** What an actor is built from, at first and at every restart. */
export class Blueprint {
  readonly pedigree: Pedigree;
  readonly stem: string;
  readonly args: unknown[] | Deferred;

  constructor(pedigree: Pedigree, stem: string, args: unknown[] | Deferred) {
    this.pedigree = pedigree;
    this.stem = stem;
    this.args = args;
  }

  get named(): boolean {
    return this.stem !== this.pedigree.plain.stem;
  }

  addressAt(slot: number, serial: number): Address {
    return new Address(slot, this.pedigree.creator, serial, this.stem);
  }
}
