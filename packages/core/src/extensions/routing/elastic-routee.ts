import { ActorCell } from '../../actor/actor-cell.js';
import type { Cause } from '../../protocol/control.js';
import type { Envelope, ReplyTo } from '../../protocol/envelope.js';
import { FLUSH } from '../../protocol/method.js';
import type { ChildSpec } from '../../protocol/props.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { BatchRunner } from './batch-runner.js';
import type { ElasticSize } from './elastic-size.js';
import { routeeSerial } from './plan.js';
import { ENDING, PRESENT } from './routee-states.js';

/** Nothing announces the end of all that keeps a routee, so it looks again. This bounds how often, if `idle` is short. */
const LOOK_AGAIN_MS = 100;

/** A routee of an elastic pool. It shows its room, and ends when it has been idle. `elastic-size.ts` has the protocol. */
export class ElasticRoutee extends ActorCell {
  readonly #runtime: ThreadRuntime;
  readonly #size: ElasticSize;
  readonly #index: number;
  #hasRun = false;
  /** Undefined from when it is given work until it has none. Its own timers are no work. */
  #idleSince: number | undefined;
  #isTiming = false;
  /** Defined once it is ending: what has arrived since, for the next routee at its address. */
  #lateMail: Envelope[] | undefined;

  constructor(runtime: ThreadRuntime, serial: number, spec: ChildSpec, restart: Cause | undefined, size: ElasticSize) {
    super(runtime, serial, spec, restart);
    this.#runtime = runtime;
    this.#size = size;
    this.#index = serial - routeeSerial(spec.props.parent!, 0);
  }

  override deliver(envelope: Envelope): void {
    const { method, self, replyTo } = envelope;
    if (self !== undefined || (method.isSystem && method !== FLUSH)) {
      super.deliver(envelope);
    } else if (this.#lateMail !== undefined) {
      this.#lateMail.push(envelope);
    } else {
      if (replyTo !== undefined && !(replyTo instanceof BatchRunner)) envelope.replyTo = this.#showingRoom(replyTo);
      this.#idleSince = undefined;
      super.deliver(envelope);
      this.#showRoom();
      this.#size.grow();
    }
  }

  override takeMail(): Envelope[] {
    return this.#lateMail?.splice(0) ?? super.takeMail();
  }

  override becameIdle(): void {
    this.#showRoom();
    super.becameIdle();
    if (!this.isAtRest || this.#index < this.#size.min) return;
    this.#idleSince ??= this.runtime.clock.now();
    if (!this.#isTiming) this.#lookAfter(this.#size.idleMs);
  }

  /** The room shows before the answer leaves. Otherwise the asker's next call could find none, and start another routee. */
  #showingRoom(replyTo: ReplyTo): ReplyTo {
    return {
      resolve: (envelope, value) => {
        this.#showRoom();
        replyTo.resolve(envelope, value);
      },
      reject: (envelope, error) => {
        this.#showRoom();
        replyTo.reject(envelope, error);
      },
      emit: (envelope, item) => replyTo.emit?.(envelope, item) ?? 0,
      abandoned: () => replyTo.abandoned?.(),
    };
  }

  /** A routee that restarts keeps its room, since it is usually back sooner than another could start. */
  #showRoom(): void {
    this.#hasRun ||= this.isRunning;
    if (!this.#hasRun || this.isStopping) return;
    this.#size.states.set(this.#index, PRESENT, this.#size.concurrency - this.callsInProgress - Number(this.runnable));
  }

  #lookAfter(ms: number): void {
    this.#isTiming = true;
    this.runtime.clock.after(ms, () => {
      this.#isTiming = false;
      // `becameIdle` follows if it comes to rest again.
      if (this.isAtRest) this.#endIfDue();
    });
  }

  #endIfDue(): void {
    const { idleMs, queue } = this.#size;
    const now = this.runtime.clock.now();
    if (this.hasBackgroundWork || this.queued > 0 || queue.unassigned > 0) {
      this.#idleSince = undefined;
      this.#lookAfter(Math.max(idleMs, LOOK_AGAIN_MS));
      return;
    }
    this.#idleSince ??= now;
    if (now < this.#idleSince + idleMs) this.#lookAfter(this.#idleSince + idleMs - now);
    else this.#end();
  }

  #end(): void {
    const { directory, watches } = this.#runtime;
    const lateMail: Envelope[] = [];
    this.#lateMail = lateMail;
    this.#size.states.set(this.#index, ENDING, 0);
    watches.add(this.address, {
      notifyTerminated() {
        for (const envelope of lateMail) if (envelope.status !== 'dead') directory.deliver(envelope);
      },
    });
    // The parent is not told beforehand. If this thread dies now, it creates the routee again, for any mail that follows.
    this.signal({ kind: 'stop' }, undefined, this.spec.props.parent!.slot);
    this.#size.grow();
  }
}
