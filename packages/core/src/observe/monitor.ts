import { type Address, ENTITY } from '../actor/address.js';
import type { Pedigree, Traits } from '../actor/blueprint.js';
import type { Cell } from '../actor/cell.js';
import type { Envelope } from '../actor/envelope.js';
import type { Venue } from '../actor/venue.js';
import type { EntityType } from '../entities/entity-types.js';
import type { Account, Branch, Heap, Surveyed } from './account.js';
import { Conversations } from './conversations.js';
import { type ClassMeter, MeterWriter } from './meters.js';
import { classNameOf, clip, errorText } from './names.js';
import type { TreeQuery } from './stats.js';
import { findBranch, type SurveyVenue, takeCensus } from './survey.js';
import { Troubles } from './troubles.js';

interface MonitorVenue extends SurveyVenue {
  readonly directory: SurveyVenue['directory'] & { find(address: Address): Cell | undefined };
  readonly peers: Venue['peers'] & { readonly switchboard: { readonly backlogBytes: number } };
  readonly escort: Venue['escort'] & { hasten(): void };
  readonly entities: { typeOf(path: string): EntityType | undefined };
  readonly routers: { classNameAt(address: Address): string | undefined };
}

/** How many stopped actors' classes are remembered, for their dead letters. A guess. */
const DEPARTED = 1024;
/** Charged with the dead letters of any other. */
const UNKNOWN_CLASS = '(unknown)';

/** One thread's counts and recent troubles, and its answers to the main thread's questions. */
export class Monitor implements Surveyed {
  readonly meters: MeterWriter;
  readonly conversations: Conversations;
  readonly #venue: MonitorVenue;
  readonly #heap: () => Heap;
  readonly #troubles: Troubles;
  readonly #byKey = new Map<string, ClassMeter>();
  #departed: { creator: number; serial: number; meter: ClassMeter }[] | undefined;

  constructor(venue: MonitorVenue, meters: SharedArrayBuffer, heap: () => Heap) {
    this.meters = new MeterWriter(meters);
    this.conversations = new Conversations(venue.clock);
    this.#venue = venue;
    this.#heap = heap;
    this.#troubles = new Troubles(venue.clock);
  }

  meterOf(pedigree: Pedigree): ClassMeter {
    pedigree.meter ??= this.#meterFor(pedigree.source);
    return pedigree.meter;
  }

  departed({ creator, serial }: Address, meter: ClassMeter): void {
    this.#departed ??= Array.from({ length: DEPARTED }, () => ({ creator, serial, meter }));
    // Written over, since a new entry would live just long enough to be promoted.
    const entry = this.#departed[serial % DEPARTED]!;
    entry.creator = creator;
    entry.serial = serial;
    entry.meter = meter;
  }

  failed(actor: string, meter: ClassMeter, method: string | undefined, error: unknown): void {
    meter.countFailure();
    const { className } = meter;
    this.#troubles.failed({ actor: clip(actor), className, method: method && clip(method), error: errorText(error) });
  }

  /** For an actor that was running on a lost thread. A parent reports that, but an entity has none. */
  lostWithThread(actor: string, method: string, error: Error): void {
    const type = this.#venue.entities.typeOf(actor);
    if (type !== undefined) this.failed(actor, this.#meterFor(type.classKey), method, error);
  }

  deadLetter({ to, method, terms }: Envelope, reason: string): void {
    const meter = this.#meterAt(to);
    // A sample's sender is left out, or it would set that one apart from its like.
    const sender = terms?.postmark?.hops === undefined ? undefined : terms.postmark.sender;
    meter.countDeadLetter();
    this.#troubles.deadLetter({
      actor: clip(to.path),
      className: meter.className,
      method: clip(method.name),
      reason,
      sender: sender && clip(sender),
    });
  }

  async account(): Promise<Account> {
    const venue = this.#venue;
    venue.escort.hasten();
    // The loop then beats, which shows that the thread has answered even before the answer is read.
    venue.queue.wake();
    return {
      ...(await takeCensus(venue)),
      ...this.#heap(),
      ...this.#troubles.read(),
      overflowBytes: venue.peers.switchboard.backlogBytes,
      conversations: this.conversations.busiest,
    };
  }

  branch(query: TreeQuery): Promise<Branch> {
    return findBranch(this.#venue, query);
  }

  #meterFor(source: Traits['source']): ClassMeter {
    let meter = typeof source === 'string' ? this.#byKey.get(source) : undefined;
    if (meter === undefined) {
      meter = this.meters.ofClass(classNameOf(source, this.#venue.catalog));
      if (typeof source === 'string') this.#byKey.set(source, meter);
    }
    return meter;
  }

  #meterAt(address: Address): ClassMeter {
    const { directory, entities, routers } = this.#venue;
    const type = address.creator === ENTITY ? entities.typeOf(address.stem) : undefined;
    if (type !== undefined) return this.#meterFor(type.classKey);
    const routees = routers.classNameAt(address);
    if (routees !== undefined) return this.meters.ofClass(routees);
    const departed = this.#departed?.[address.serial % DEPARTED];
    const known = departed && address.is(departed.creator, departed.serial) ? departed : directory.find(address);
    return known?.meter ?? this.meters.ofClass(UNKNOWN_CLASS);
  }
}
