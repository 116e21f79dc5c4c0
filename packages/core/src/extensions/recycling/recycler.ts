import { hasOpenStreams } from '@corecast/wire';
import { ActorCell } from '../../actor/actor-cell.js';
import type { Cell } from '../../actor/cell.js';
import { type Cancel, settlesWithin } from '../../base/clock.js';
import { MAIN_SLOT } from '../../protocol/address.js';
import { Envelope } from '../../protocol/envelope.js';
import { READY } from '../../protocol/method.js';
import type { PassObserver } from '../../runtime/extension.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { Entities } from '../entities/entities.js';
import { openSlot, RECYCLING, sendMail, TO_MAIN, toMoved } from './handover.js';
import { HeldMail } from './held-mail.js';
import type { Limits } from './limits.js';
import { isAtRest, keepsThread, moveOut } from './movable.js';

/** How long the first attempt may hold messages up, and the pause after it. Both double with each that fails. Guesses. */
const FIRST_ATTEMPT_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
/** Nothing announces that another thread has stepped back, or that a stream between threads has ended. */
const LOOK_AGAIN_MS = 10;

/**
 * - `waiting`: it is far past a limit and holds its messages, while another thread of the dispatcher is recycled.
 * - `disposing`, `handing-over`: the later steps of the slot's phase `stopping`.
 */
type State = 'serving' | 'waiting' | 'draining' | 'closed' | 'stopping' | 'disposing' | 'handing-over' | 'done';

/** Takes one thread through its recycling, as `recycling.ts` describes. Each step is taken between two messages. */
export class Recycler implements PassObserver {
  readonly #runtime: ThreadRuntime;
  readonly #limits: Limits;
  #state: State = 'serving';
  /** Defined unless it is serving. */
  #mail: HeldMail | undefined;
  /** What it sends on besides the held messages. */
  #activations: Envelope[] = [];
  /** Defined from a look at what other threads decide until the next is due. In a process, each look is a round trip. */
  #cancelLook: Cancel | undefined;
  #cancelDeadline: Cancel | undefined;
  #failedAttempts = 0;
  /** Defined during the pause after an attempt that has failed. */
  #cancelPause: Cancel | undefined;
  /** What stood in the way of the last attempt. There is no other while it lasts. */
  #obstacle: (() => boolean) | undefined;
  readonly #warnings = new Set<string>();

  constructor(runtime: ThreadRuntime, limits: Limits) {
    this.#runtime = runtime;
    this.#limits = limits;
  }

  get holdsMail(): boolean {
    return this.#state !== 'serving' && this.#state !== 'done';
  }

  beforeRun(maxSteps: number): number {
    this.#advance();
    return Math.min(maxSteps, this.#limits.messagesLeft);
  }

  beforePark(): boolean {
    const before = this.#state;
    this.#advance();
    return this.#state === before;
  }

  /** It may be this thread's turn now. */
  slotOpened(): void {
    if (this.#state === 'waiting') this.#startDeadline();
    this.#lookNow();
  }

  #advance(): void {
    const { directory, queue } = this.#runtime;
    switch (this.#state) {
      case 'serving':
        this.#limits.update();
        // A fast leak would reach `max-memory` before the pause is over.
        if (this.#limits.hasGrown && this.#cancelPause !== undefined) this.#endPause();
        if (this.#limits.passed !== undefined && this.#cancelPause === undefined && !this.#obstacle?.()) this.#begin();
        break;
      case 'waiting':
        this.#begin();
        break;
      case 'draining':
        if (this.#hasDrained()) this.#close();
        break;
      case 'closed':
        if (this.#hasDrained()) this.#commit();
        break;
      case 'stopping':
        if (queue.idle && !directory.hasCells) this.#dispose();
        break;
      case 'disposing':
        if (queue.idle) void this.#handOver();
    }
  }

  // The steps.

  #begin(): void {
    const { slot, table } = this.#runtime;
    // A thread that has got far past its limit must not go on until the next look.
    const mustWait = this.#state === 'serving' && this.#limits.isFarPast;
    if (this.#cancelLook !== undefined && !mustWait) return;
    if (table.beginRecycle(slot)) {
      this.#hold('draining');
    } else if (table.timersOff) {
      this.#stay(() => true);
    } else {
      if (mustWait) this.#hold('waiting');
      this.#lookLater();
    }
  }

  #hold(state: 'waiting' | 'draining'): void {
    this.#state = state;
    if (this.#staysForAnActor()) return;
    this.#mail ??= new HeldMail(this.#runtime);
    this.#startDeadline();
    this.#lookNow();
  }

  /** The main thread is asked in any case, since the slot would stay closed for as long as that is blocked. */
  #close(): void {
    const { peers, slot, table } = this.#runtime;
    if (table.isAnyStopping()) {
      this.#lookLater();
      return;
    }
    this.#state = 'closed';
    table.setRecyclePhase(slot, 'closed');
    peers.catchUp();
    for (const holder of new Set([MAIN_SLOT, ...table.holders(slot)])) peers.askToLetGo(holder).catch(() => {});
  }

  #commit(): void {
    const { peers, slot, table } = this.#runtime;
    // A holder that has ended gave no answer, so the rings are looked at after its bit.
    const nothingIsComing = table.holders(slot).length === 0 && peers.poller.drained && peers.confirmHandover();
    if (!nothingIsComing) {
      this.#lookLater();
    } else if (table.commitRecycle(slot)) {
      this.#stopActors();
    } else {
      // The thread that is stopping may have messages for this one, and cannot end before it has sent them.
      this.#state = 'draining';
      openSlot(this.#runtime, slot, 'draining');
    }
  }

  #stopActors(): void {
    const { directory, extensions, reporter } = this.#runtime;
    this.#state = 'stopping';
    this.#cancelDeadline!();
    this.#mail!.actorsStopping();
    this.#activations = extensions.get(Entities).alwaysActive.map((entity) => new Envelope(entity, READY, []));
    const label = this.#label();
    reporter.write('debug', label, `Thread ${label.thread} ${this.#limits.passed}, and is replaced`);
    for (const cell of directory.cells()) moveOut(cell as ActorCell);
  }

  #dispose(): void {
    const { clock, queue, resources, settings } = this.#runtime;
    this.#state = 'disposing';
    queue.trackAsync(settlesWithin(clock, settings.stopTimeoutMs, resources.dispose()).then(() => {}));
  }

  async #handOver(): Promise<void> {
    const runtime = this.#runtime;
    this.#state = 'handing-over';
    runtime.peers.stopWaitingForOthers();
    const mail = [...this.#activations, ...this.#mail!.takeAll()].map((envelope) => toMoved(runtime, envelope));
    await sendMail(runtime, MAIN_SLOT, TO_MAIN, mail);
    this.#state = 'done';
    runtime.queue.wake();
  }

  /** An open ask may be one whose answer a callback waits for, or a request to let go. */
  #hasDrained(): boolean {
    const { asks, directory, extensions, queue } = this.#runtime;
    if (!queue.idle || asks.size > 0 || this.#staysForAnActor()) return false;
    const cells = [...directory.cells()];
    const othersAreDrained = [...extensions].every(({ id, drained = true }) => drained || id === RECYCLING);
    if (!cells.every(isAtRest) || directory.size > cells.length || !othersAreDrained) return false;
    if (hasOpenStreams()) this.#lookLater();
    return !hasOpenStreams();
  }

  // Staying.

  #staysForAnActor(): boolean {
    const { directory } = this.#runtime;
    for (const cell of directory.cells()) {
      if (!keepsThread(cell)) continue;
      const why = 'only routees and persistent entities without children can move';
      this.#warnOnce(
        'actor',
        `but is not recycled while it runs ${cell.path}: ${why}. Give that actor another dispatcher`,
        cell,
      );
      this.#stay(() => keepsThread(cell));
      return true;
    }
    return false;
  }

  /** A thread that waits for its turn allows for the other's longest attempt, and for its replacement. */
  #startDeadline(): void {
    const { clock, settings } = this.#runtime;
    const attemptMs = Math.min(FIRST_ATTEMPT_MS * 2 ** this.#failedAttempts, settings.stopTimeoutMs);
    const ms = Math.min(this.#state === 'waiting' ? 2 * settings.stopTimeoutMs : attemptMs, settings.askTimeoutMs / 2);
    this.#cancelDeadline?.();
    this.#cancelDeadline = clock.after(ms, () => this.#giveUp(ms));
  }

  /** A stream may stay open for good, and each further attempt would only hold the other callers up. */
  #giveUp(afterMs: number): void {
    const { clock, directory } = this.#runtime;
    const streaming = [...directory.cells()].filter((cell) => cell instanceof ActorCell && cell.hasBackgroundWork);
    const openStreams = (): object[] => streaming.flatMap((cell) => [...(cell as ActorCell).streams]);
    const outlasting = new Set(openStreams());
    if (this.#state !== 'waiting')
      this.#warnOnce('busy', `but its work did not end within ${afterMs} ms. It goes on, and is recycled later`);
    this.#stay(() => openStreams().some((stream) => outlasting.has(stream)));
    this.#limits.watchGrowth();
    const pauseMs = Math.min(FIRST_ATTEMPT_MS * 2 ** this.#failedAttempts++, LONGEST_PAUSE_MS);
    this.#cancelPause = clock.after(pauseMs, () => this.#endPause());
  }

  #endPause(): void {
    this.#cancelPause!();
    this.#cancelPause = undefined;
    this.#runtime.queue.wake();
  }

  /** Undoes the attempt, if there is one. */
  #stay(obstacle: () => boolean): void {
    const runtime = this.#runtime;
    const hasTurn = this.#state === 'draining' || this.#state === 'closed';
    this.#state = 'serving';
    this.#obstacle = obstacle;
    this.#cancelDeadline?.();
    this.#mail?.release();
    this.#mail = undefined;
    if (hasTurn) openSlot(runtime, runtime.slot);
    runtime.queue.wake();
  }

  #lookLater(): void {
    this.#cancelLook ??= this.#runtime.clock.after(LOOK_AGAIN_MS, () => this.#lookNow());
  }

  #lookNow(): void {
    this.#cancelLook?.();
    this.#cancelLook = undefined;
    this.#runtime.queue.wake();
  }

  #warnOnce(kind: 'actor' | 'busy', text: string, actor?: Cell): void {
    if (this.#warnings.has(kind)) return;
    this.#warnings.add(kind);
    const label = this.#label();
    const fields = actor === undefined ? label : { ...label, actor: actor.path };
    this.#runtime.reporter.write('warn', fields, `Thread ${label.thread} ${this.#limits.passed}, ${text}`);
  }

  #label(): { thread: string; dispatcher: string } {
    const { placement, slot, table } = this.#runtime;
    const { id } = placement.dispatcherOf(slot);
    return { thread: `${id}-${table.threadNumber(slot)}`, dispatcher: id };
  }
}
