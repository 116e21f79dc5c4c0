import type { Cancel } from '../base/clock.js';
import type { Envelope, ReplyTo } from '../protocol/envelope.js';
import type { RuntimeContext } from './runtime-context.js';
import { cancelSelfMessage } from './self-message.js';

export interface Schedule {
  readonly ms: number;
  readonly repeat: 'never' | 'fixed-delay' | 'fixed-rate';
}

/** One of `ctx.timers`. It schedules the next tick only when the last has been handled, so at most one is ever queued. */
export class Timer implements ReplyTo {
  readonly #runtime: RuntimeContext;
  readonly #schedule: Schedule;
  readonly #sendTick: (timer: Timer) => Envelope;
  readonly #onEnd: () => void;
  #dueAt: number;
  #cancelWait: Cancel | undefined;
  #tick: Envelope | undefined;

  constructor(runtime: RuntimeContext, schedule: Schedule, sendTick: (timer: Timer) => Envelope, onEnd: () => void) {
    this.#runtime = runtime;
    this.#schedule = schedule;
    this.#sendTick = sendTick;
    this.#onEnd = onEnd;
    this.#dueAt = runtime.clock.now() + schedule.ms;
    this.#wait(schedule.ms);
  }

  cancel(): void {
    this.#cancelWait?.();
    cancelSelfMessage(this.#tick);
  }

  /** The tick has been handled. */
  resolve(): void {
    const { ms, repeat } = this.#schedule;
    if (repeat === 'never') {
      this.#onEnd();
    } else if (repeat === 'fixed-delay') {
      this.#wait(ms);
    } else {
      const now = this.#runtime.clock.now();
      this.#dueAt += ms * Math.max(1, Math.ceil((now - this.#dueAt) / ms));
      this.#wait(this.#dueAt - now);
    }
  }

  reject(): void {
    this.resolve();
  }

  #wait(ms: number): void {
    this.#cancelWait = this.#runtime.clock.after(ms, () => {
      if (!this.#runtime.table.timersOff) this.#tick = this.#sendTick(this);
    });
  }
}

/** Sends a notice whenever an actor has been idle for a while. A message only records the time, and moves no timer. */
export class ReceiveTimeout {
  readonly #runtime: RuntimeContext;
  readonly #actor: { readonly isAtRest: boolean };
  readonly #ms: number;
  readonly #sendNotice: () => Envelope;
  #idleSince = 0;
  #cancelWait: Cancel | undefined;
  #notice: Envelope | undefined;

  constructor(runtime: RuntimeContext, actor: { readonly isAtRest: boolean }, ms: number, sendNotice: () => Envelope) {
    this.#runtime = runtime;
    this.#actor = actor;
    this.#ms = ms;
    this.#sendNotice = sendNotice;
    this.reset();
  }

  /** A message has been handled. */
  reset(): void {
    this.#idleSince = this.#runtime.clock.now();
    cancelSelfMessage(this.#notice);
    if (this.#cancelWait === undefined) this.#wait(this.#ms);
  }

  cancel(): void {
    this.#cancelWait?.();
    cancelSelfMessage(this.#notice);
  }

  #wait(ms: number): void {
    const { clock, table } = this.#runtime;
    this.#cancelWait = clock.after(ms, () => {
      const leftMs = this.#actor.isAtRest ? this.#idleSince + this.#ms - clock.now() : this.#ms;
      this.#cancelWait = undefined;
      if (table.timersOff) return;
      if (leftMs > 0) this.#wait(leftMs);
      else this.#notice = this.#sendNotice();
    });
  }
}
