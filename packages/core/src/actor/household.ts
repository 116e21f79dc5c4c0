import type { DispatcherSettings, MailboxSettings } from '../config/index.js';
import { append, lengthOf, unlink } from '../mailbox/line.js';
import { Mailbox } from '../mailbox/mailbox.js';
import type { ClassMeter } from '../observe/meters.js';
import { type Address, isKnownByStem } from './address.js';
import { Affairs } from './affairs.js';
import type { Blueprint } from './blueprint.js';
import type { FamilyVenue } from './child.js';
import { Children, type Supervisor } from './children.js';
import type { Envelope } from './envelope.js';
import { Ties } from './ties.js';
import type { Watches } from './watches.js';

const NO_AFFAIRS = new Affairs<unknown>();

/** What a cell has: its place, its waiting messages, its children and its ties. Each part is made at its first use. */
export abstract class Household<Venue extends FamilyVenue & { readonly watches: Watches }, Self> {
  readonly venue: Venue;
  readonly blueprint: Blueprint;
  readonly serial: number;
  affairs: Readonly<Affairs<Self>> = NO_AFFAIRS;
  /** The last of the waiting messages, until there is a mailbox. */
  protected last: Envelope | undefined;

  constructor(venue: Venue, serial: number, blueprint: Blueprint) {
    this.venue = venue;
    this.serial = serial;
    this.blueprint = blueprint;
  }

  abstract get decider(): Supervisor['decider'];
  abstract escalationPending(): void;
  abstract reconsider(): void;
  abstract notifyTerminated(address: Address, cause: unknown): void;

  /** To write to. */
  get ownAffairs(): Affairs<Self> {
    if (this.affairs === NO_AFFAIRS) this.affairs = new Affairs();
    return this.affairs;
  }

  get address(): Address {
    return this.blueprint.addressAt(this.venue.slot, this.serial);
  }

  isAt({ creator, serial, stem }: Address): boolean {
    if (isKnownByStem(creator)) return stem === this.blueprint.stem;
    return serial === this.serial && creator === this.blueprint.pedigree.creator;
  }

  /** Undefined for the root. */
  get parent(): Address | undefined {
    return this.blueprint.pedigree.parent;
  }

  get dispatcher(): DispatcherSettings {
    return this.blueprint.pedigree.dispatcher;
  }

  get mailboxSettings(): MailboxSettings {
    return this.blueprint.pedigree.mailbox;
  }

  get mailbox(): Mailbox {
    this.ownAffairs.mailbox ??= new Mailbox(this);
    while (this.last !== undefined) this.affairs.mailbox!.adopt(this.dequeue());
    return this.affairs.mailbox!;
  }

  /** How many messages wait for it. */
  get queued(): number {
    const { mailbox, feeder } = this.affairs;
    return lengthOf(this.last) + (mailbox?.held ?? 0) + (feeder?.backlog?.() ?? 0);
  }

  get meter(): ClassMeter {
    const { pedigree } = this.blueprint;
    return pedigree.meter ?? this.venue.monitor.meterOf(pedigree);
  }

  get children(): Children {
    this.ownAffairs.children ??= new Children(this, this.blueprint.pedigree.lineage);
    return this.affairs.children!;
  }

  get ties(): Ties {
    this.ownAffairs.ties ??= new Ties(this);
    return this.affairs.ties!;
  }

  /** The message that is next, apart from the stash. */
  protected get first(): Envelope | undefined {
    return this.last?.next ?? this.affairs.mailbox?.first;
  }

  protected enqueue(envelope: Envelope): void {
    const { terms, bytes } = envelope;
    const { memory } = this.venue;
    const plain =
      this.affairs.mailbox === undefined && (terms === undefined || terms.plain) && this.mailboxSettings.plain;
    if (plain && (this.last === undefined ? memory.smallBytes > 0 : this.last.lineBytes + bytes <= memory.smallBytes)) {
      this.last = append(this.last, envelope);
      memory.add(bytes);
    } else {
      this.mailbox.push(envelope);
    }
  }

  protected dequeue(): Envelope {
    const { last } = this;
    if (last === undefined) return this.affairs.mailbox!.shift()!;
    const first = last.next!;
    this.last = unlink(last, last);
    this.venue.memory.bytes -= first.bytes;
    return first;
  }
}
