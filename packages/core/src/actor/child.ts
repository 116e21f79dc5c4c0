import type { Cancel } from '../clock.js';
import { ActorInitError, startFailure } from '../errors.js';
import type { ActorRef } from './actor-ref.js';
import type { Address } from './address.js';
import type { Blueprint, Rebirth, Signal } from './protocol.js';
import { RestartHistory } from './restart-history.js';
import type { Venue } from './venue.js';

/** A parent's set of children, as one of them sees it. */
export interface Family {
  readonly parent: Address;
  readonly venue: FamilyVenue;
  failed(child: Child): void;
  ended(child: Child): void;
  /** Releases whoever waits for the child's stop, also if it is replaced and so has not ended. */
  stopped(child: Child): void;
  /** For a pool: says whether another routee will take the place of one that has stopped. */
  replaces: ((child: Child, cause: unknown) => boolean) | undefined;
}

export interface FamilyVenue extends Venue {
  /** Resolves once every actor below `path` that lost its parent with a thread has stopped, on whichever thread. */
  orphansStopped(path: string): Promise<void>;
  /** Ends a child that was lost with its thread, and so cannot say itself that it has stopped. */
  pronounceGone(child: Child, cause: unknown): void;
}

/**
 * A parent's record of one child, on the parent's thread. It turns the parent's decisions into signals; and while the
 * child is lost with a thread, it stands in for the child and builds it anew.
 */
export class Child {
  readonly ref: ActorRef;
  readonly name: string;
  readonly family: Family;
  /** `failed` waits for the parent's decision, `escalated` for the grandparent's. */
  state: 'active' | 'failed' | 'escalated' | 'stopping' = 'active';
  /** The failure that waits for a decision, or that stops the child. */
  error: unknown;
  /** Whether it has outlived its parent's old instance, and restarts once the new one has started. */
  survivor = false;
  readonly #blueprint: Blueprint;
  #presence: 'live' | 'lost' | 'rebuilding' = 'live';
  #held = false;
  #restarts = 0;
  #history: RestartHistory | undefined;
  #cancelRebuild: Cancel | undefined;

  constructor(ref: ActorRef, name: string, family: Family, blueprint: Blueprint) {
    this.ref = ref;
    this.name = name;
    this.family = family;
    this.#blueprint = blueprint;
  }

  get address(): Address {
    return this.ref.address;
  }

  get history(): RestartHistory {
    this.#history ??= new RestartHistory();
    return this.#history;
  }

  get live(): boolean {
    return this.#presence === 'live';
  }

  launch(): void {
    const { venue, parent } = this.family;
    venue.peers.at(this.address.slot).create(this.address, parent, this.#blueprint);
  }

  /** @param restarts how many restarts the child had been told of: with one more on its way, this failure is settled */
  reportFailure(error: unknown, restarts: number): void {
    if (this.state !== 'active' || restarts !== this.#restarts) return;
    this.state = 'failed';
    this.error = error;
    this.family.failed(this);
  }

  reportStopping(): void {
    this.state = 'stopping';
  }

  /** The child's thread has died. */
  lose(error: unknown): void {
    this.#presence = 'lost';
    if (this.state === 'stopping') {
      this.#bury();
      return;
    }
    // An ancestor was lost with the same thread. The failure is that one's, and all below it stop.
    if (this.#blueprint.lineage.includes(this.address.slot)) {
      this.stop(error);
      return;
    }
    this.family.venue.reports.failure(this.address, error);
    this.state = 'active';
    this.reportFailure(error, this.#restarts);
  }

  resume(): void {
    if (this.live) {
      this.#settle();
      this.#signal({ kind: 'resume' });
    } else {
      this.restart(this.error, 0);
    }
  }

  restart(error: unknown, delayMs: number): void {
    if (this.state === 'stopping') return;
    this.#settle();
    if (this.#presence === 'lost') {
      void this.#rebuild({ error }, delayMs);
    } else if (this.live) {
      this.#restarts++;
      this.#signal({ kind: 'restart', delayMs }, error);
    }
  }

  /** Starts another actor at the address of this one, which has stopped. */
  replace(delayMs: number, onLaunch: () => void): void {
    this.#settle();
    this.#history = undefined;
    void this.#rebuild('afresh', delayMs, onLaunch);
  }

  escalate(): void {
    this.state = 'escalated';
    const { address, error } = this;
    // For a lost child its thread's directory answers `ready`, and needs the error to do so with.
    const refusal = this.live ? undefined : error instanceof ActorInitError ? error : startFailure(address.path, error);
    this.family.venue.peers.at(address.slot).signal(address, { kind: 'escalated' }, refusal);
  }

  stop(cause?: unknown): void {
    if (this.state === 'stopping') return;
    this.state = 'stopping';
    this.error = cause ?? this.error;
    if (this.live) this.#signal({ kind: 'stop' }, this.error);
    else this.#bury();
  }

  hold(held: boolean): void {
    if (this.#held === held) return;
    this.#held = held;
    this.#signal({ kind: 'hold', held });
  }

  bar(path: string): void {
    this.#signal({ kind: 'bar', path });
  }

  #settle(): void {
    this.state = 'active';
    this.error = undefined;
  }

  #signal(signal: Signal, payload?: unknown): void {
    if (this.live) this.family.venue.peers.at(this.address.slot).signal(this.address, signal, payload);
  }

  async #rebuild(rebirth: Rebirth, delayMs: number, onLaunch?: () => void): Promise<void> {
    const { venue, parent } = this.family;
    this.#presence = 'rebuilding';
    const rebuild = (): void => {
      this.#presence = 'live';
      this.#restarts = 0;
      venue.peers.at(this.address.slot).create(this.address, parent, this.#blueprint, rebirth);
      if (this.#held) this.#signal({ kind: 'hold', held: true });
      onLaunch?.();
    };
    let cancelled = false;
    this.#cancelRebuild = () => {
      cancelled = true;
    };
    await venue.orphansStopped(this.address.path);
    if (cancelled) return;
    if (delayMs > 0) this.#cancelRebuild = venue.clock.after(delayMs, rebuild);
    else rebuild();
  }

  #bury(): void {
    const { venue } = this.family;
    this.#cancelRebuild?.();
    void venue.orphansStopped(this.address.path).then(() => venue.pronounceGone(this, this.error));
  }
}
