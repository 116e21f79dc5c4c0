import type { Cancel } from '../clock.js';
import { ActorInitError, startFailure } from '../errors.js';
import type { ClassMeter } from '../observe/meters.js';
import type { ActorRef, Router } from './actor-ref.js';
import type { Address, ThreadId } from './address.js';
import type { Blueprint } from './blueprint.js';
import { DefaultBackoff, type RestartWait } from './default-backoff.js';
import type { FailureOrigin } from './failure-origin.js';
import type { Rebirth, Signal } from './protocol.js';
import { RestartHistory } from './restart-history.js';
import type { Venue } from './venue.js';

/** A parent's set of children, as one of them sees it. */
export interface Family {
  readonly venue: FamilyVenue;
  failed(child: Child): void;
  ended(child: Child, cause: unknown): void;
  /** Releases whoever waits for the child's stop, also if it is replaced and so has not ended. */
  stopped(child: Child): void;
  /** For a pool: says whether another routee will take the place of one that has stopped. */
  replaces: ((child: Child, cause: unknown) => boolean) | undefined;
}

export interface FamilyVenue extends Venue {
  readonly thread: ThreadId;
  readonly offspring: { find(creator: ThreadId, serial: number): Child | undefined };
  /** Resolves once every actor below `path` that lost its parent with a thread has stopped, on whichever thread. */
  orphansStopped(path: string): Promise<void>;
  /** Ends a child that was lost with its thread, and so cannot say itself that it has stopped. */
  pronounceGone(child: Child, cause: unknown): void;
}

/** What a parent has to remember of a child that has not simply been running since its spawn. */
class Dossier {
  /** `failed` waits for the parent's decision, `escalated` for the grandparent's. */
  state: 'active' | 'failed' | 'escalated' | 'stopping' = 'active';
  /** The failure that waits for a decision, or that stops the child. */
  error: unknown;
  /** Where the last failure came from. */
  origin: FailureOrigin = 'caller';
  /** Whether it has outlived its parent's old instance, and restarts once the new one has started. */
  survivor = false;
  presence: 'live' | 'lost' | 'rebuilding' = 'live';
  held = false;
  restarts = 0;
  history: RestartHistory | undefined;
  defaultBackoff: DefaultBackoff | undefined;
  cancelRebuild: Cancel | undefined;
  router: Router | undefined;
}

const CLEAN: Readonly<Dossier> = new Dossier();

/**
 * A parent's hold on one child, on the parent's thread. It turns the parent's decisions into signals; and while the
 * child is lost with a thread, it stands in for the child and builds it anew.
 */
export class Child {
  readonly family: Family;
  readonly blueprint: Blueprint;
  readonly slot: number;
  readonly serial: number;
  #dossier = CLEAN;

  constructor(family: Family, blueprint: Blueprint, { slot, serial }: Address, router: Router | undefined) {
    this.family = family;
    this.blueprint = blueprint;
    this.slot = slot;
    this.serial = serial;
    if (router !== undefined) this.dossier.router = router;
  }

  /** Its own, to write to. */
  get dossier(): Dossier {
    if (this.#dossier === CLEAN) this.#dossier = new Dossier();
    return this.#dossier;
  }

  get address(): Address {
    return this.blueprint.addressAt(this.slot, this.serial);
  }

  get ref(): ActorRef {
    return this.family.venue.refTo(this.address, this.#dossier.router);
  }

  get meter(): ClassMeter {
    return this.family.venue.monitor.meterOf(this.blueprint.pedigree);
  }

  get state(): Dossier['state'] {
    return this.#dossier.state;
  }

  get error(): unknown {
    return this.#dossier.error;
  }

  get origin(): FailureOrigin {
    return this.#dossier.origin;
  }

  get survivor(): boolean {
    return this.#dossier.survivor;
  }

  get history(): RestartHistory {
    this.dossier.history ??= new RestartHistory();
    return this.dossier.history;
  }

  get defaultBackoff(): DefaultBackoff {
    this.dossier.defaultBackoff ??= new DefaultBackoff();
    return this.dossier.defaultBackoff;
  }

  get live(): boolean {
    return this.#dossier.presence === 'live';
  }

  /** The wait before the restart for its last failure, unless a strategy has another. */
  nextWait(backoff = this.defaultBackoff): RestartWait {
    const { venue } = this.family;
    return backoff.next(this.origin, venue.clock.now(), () => venue.random());
  }

  launch(rebirth?: Rebirth): void {
    this.family.venue.peers.at(this.slot).create(this.serial, this.blueprint, rebirth);
  }

  /** @param restarts how many restarts the child had been told of: with one more on its way, this failure is settled */
  reportFailure(error: unknown, restarts: number, origin?: FailureOrigin): void {
    if (this.state !== 'active' || restarts !== this.#dossier.restarts) return;
    this.dossier.state = 'failed';
    this.dossier.error = error;
    this.dossier.origin = origin ?? (error instanceof ActorInitError ? 'start' : 'caller');
    this.family.failed(this);
  }

  reportStopping(): void {
    this.dossier.state = 'stopping';
  }

  /** The child's thread has died. */
  lose(error: unknown): void {
    this.dossier.presence = 'lost';
    if (this.state === 'stopping') {
      this.#bury();
      return;
    }
    // An ancestor was lost with the same thread. The failure is that one's, and all below it stop.
    if (this.blueprint.pedigree.lineage.includes(this.slot)) {
      this.stop(error);
      return;
    }
    this.family.venue.reports.failure(this, error);
    this.dossier.state = 'active';
    // A thread that keeps dying has a backoff of its own.
    this.reportFailure(error, this.#dossier.restarts, 'caller');
  }

  resume(): void {
    if (this.live && this.origin !== 'start') {
      this.#settle();
      this.#signal({ kind: 'resume' });
    } else {
      // There is no instance to go on with.
      this.restart(this.error, this.nextWait().delayMs);
    }
  }

  /** @param idleMs as in `RestartWait` */
  restart(error: unknown, delayMs: number, idleMs = 0): void {
    if (this.state === 'stopping') return;
    this.#settle();
    if (this.#dossier.presence === 'lost') {
      void this.#rebuild({ error }, delayMs);
    } else if (this.live) {
      this.dossier.restarts++;
      this.#signal({ kind: 'restart', delayMs, idleMs }, error);
    }
  }

  /** Starts another actor at the address of this one, which has stopped. */
  replace(delayMs: number, onLaunch: () => void): void {
    this.#settle();
    this.dossier.history = undefined;
    this.dossier.defaultBackoff = undefined;
    void this.#rebuild('afresh', delayMs, onLaunch);
  }

  escalate(): void {
    this.dossier.state = 'escalated';
    const { address, error } = this;
    // For a lost child its thread's directory answers `ready`, and needs the error to do so with.
    const refusal = this.live ? undefined : error instanceof ActorInitError ? error : startFailure(address.path, error);
    this.family.venue.peers.at(address.slot).signal(address, { kind: 'escalated' }, refusal);
  }

  stop(cause?: unknown): void {
    if (this.state === 'stopping') return;
    this.dossier.state = 'stopping';
    this.dossier.error = cause ?? this.error;
    if (this.live) this.#signal({ kind: 'stop' }, this.error);
    else this.#bury();
  }

  hold(held: boolean): void {
    if (this.#dossier.held === held) return;
    this.dossier.held = held;
    this.#signal({ kind: 'hold', held });
  }

  bar(path: string): void {
    this.#signal({ kind: 'bar', path });
  }

  #settle(): void {
    this.dossier.state = 'active';
    this.dossier.error = undefined;
  }

  #signal(signal: Signal, payload?: unknown): void {
    if (this.live) this.family.venue.peers.at(this.slot).signal(this.address, signal, payload);
  }

  async #rebuild(rebirth: Rebirth, delayMs: number, onLaunch?: () => void): Promise<void> {
    const { venue } = this.family;
    this.dossier.presence = 'rebuilding';
    const rebuild = (): void => {
      this.dossier.presence = 'live';
      this.dossier.restarts = 0;
      this.launch(rebirth);
      if (this.#dossier.held) this.#signal({ kind: 'hold', held: true });
      onLaunch?.();
    };
    let cancelled = false;
    this.dossier.cancelRebuild = () => {
      cancelled = true;
    };
    await venue.orphansStopped(this.address.path);
    if (cancelled) return;
    if (delayMs > 0) this.dossier.cancelRebuild = venue.clock.after(delayMs, rebuild);
    else rebuild();
  }

  #bury(): void {
    const { venue } = this.family;
    this.#dossier.cancelRebuild?.();
    void venue.orphansStopped(this.address.path).then(() => venue.pronounceGone(this, this.error));
  }
}
