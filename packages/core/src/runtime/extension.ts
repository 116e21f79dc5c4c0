import type { Cell } from '../actor/cell.js';
import type { ActorRef } from '../messaging/actor-ref.js';
import type { RefRoute } from '../messaging/ref-route.js';
import type { Address } from '../protocol/address.js';
import type { Cause } from '../protocol/control.js';
import type { EncodedValues, ExtensionData } from '../protocol/extension-data.js';
import type { ChildSpec } from '../protocol/props.js';

/**
 * A feature that plugs into each thread's kernel. The kernel calls these hooks, and knows nothing else of it. In its
 * constructor an extension may also register a kind of virtual address or a thread request with the `Directory`, reserve
 * a path with the `ChildRegistry`, or become the thread's `Instrumentation`.
 */
export interface Extension {
  /** Names the extension in the `ExtensionData` that is meant for it. */
  readonly id: string;

  // For its own `ExtensionData`.

  /** Creates the cell of an actor whose props have it as `createdBy`. */
  createCell?(data: never, serial: number, spec: ChildSpec, restart: Cause | undefined): Cell;
  /** Builds this thread's route for a ref that has arrived. */
  createRoute?(data: never, address: Address): RefRoute;
  /** Rebuilds the `EncodedValues` that have arrived, from the result of their `toList`. */
  reviveValues?(list: readonly unknown[]): EncodedValues;
  /** Takes a control message from its counterpart on another thread. */
  receive?(data: never, payload: unknown, fromSlot: number): void;

  // Addresses and paths. Each returns undefined for those that are not its own.

  /** The ref to a virtual address, if it needs more than the address. */
  refTo?(address: Address): ActorRef | undefined;
  /** The address by which others know the actor whose cell has this one. */
  publicAddress?(address: Address): Address | undefined;
  /** Whether the address outlasts every actor behind it, so that a watcher never hears of a stop. */
  isPermanent?(address: Address): boolean;
  /** Stops whatever is behind a virtual address. */
  stop?(address: Address, drain: boolean): Promise<void> | undefined;
  /** The actor at or above the path, if a walk down from the root would not find it. */
  resolveAbove?(path: string): Address | undefined;
  /** The path's one spelling, if it has several. */
  canonicalPath?(path: string): string | undefined;
  /** The class to which failures and dead letters at the address are charged, if it has no cell that says so. */
  classNameAt?(address: Pick<Address, 'id' | 'path'>): string | undefined;

  // Events.

  /** The program publishes an event. Throws to refuse it. Once nothing has, the result is called with a copy. */
  preparePublish?(topic: string, event: unknown): ((copy: unknown) => void) | undefined;
  /** This thread has learnt that an actor has stopped. Its watchers hear of that next. */
  actorStopped?(address: Address): void;
  /** Is called before the asks to the dead thread are rejected. */
  threadLost?(slot: number): void;
  /** The slot's thread has ended in good order, and all that it sent has been read. */
  threadEnded?(slot: number): void;
  /** Another thread has set this one's alarm. The extension should look at any shared memory of its own. */
  alarmRaised?(): void;

  // The end of the thread.

  /** False while it holds back messages. It must wake the thread when that changes. */
  readonly drained?: boolean;
  close?(): void;
  /** The sizes of its tables that must shrink again as actors stop. */
  tableSizes?(): Record<string, number>;
}

/** Is called in each pass of the thread's loop, when none of the program's code is on the stack. */
export interface PassObserver {
  /** Returns how many steps may follow before the next call. */
  beforeRun(maxSteps: number): number;
  /** False means that there is work now. */
  beforePark(): boolean;
}

/** The extensions that are installed on one thread. */
export class Extensions {
  readonly #all: Extension[] = [];
  readonly #byKey = new Map<unknown, Extension>();

  add(extension: Extension): void {
    this.#all.push(extension);
    this.#byKey.set(extension.id, extension).set(extension.constructor, extension);
  }

  [Symbol.iterator](): Iterator<Extension> {
    return this.#all.values();
  }

  get<E extends Extension>(type: new (...args: never[]) => E): E {
    return this.#byKey.get(type) as E;
  }

  /** The one that the data is meant for. */
  for({ extension }: Pick<ExtensionData, 'extension'>): Extension {
    return this.#byKey.get(extension)!;
  }

  /** The first answer that is not undefined. */
  first<T>(ask: (extension: Extension) => T | undefined): T | undefined {
    for (const extension of this.#all) {
      const answer = ask(extension);
      if (answer !== undefined) return answer;
    }
    return undefined;
  }

  isPermanent(address: Address): boolean {
    return address.isVirtual && this.#all.some((extension) => extension.isPermanent?.(address));
  }

  actorStopped(address: Address): void {
    for (const extension of this.#all) extension.actorStopped?.(address);
  }
}
