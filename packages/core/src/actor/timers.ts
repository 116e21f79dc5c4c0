import type { Cancel } from '../clock.js';
import { callOff, type Desk } from './desk.js';
import type { Envelope, ReturnPath } from './envelope.js';
import type { Method } from './method.js';

export interface Schedule {
  readonly ms: number;
  readonly repeat: 'never' | 'fixed-delay' | 'fixed-rate';
}

/** It sets the next tick only when the last has been handled, so at most one is ever queued. */
class Timer implements ReturnPath {
  readonly #desk: Desk;
  readonly #schedule: Schedule;
  readonly #post: () => Envelope;
  readonly #onEnd: () => void;
  #dueAt: number;
  #cancelWait: Cancel | undefined;
  #tick: Envelope | undefined;

  constructor(desk: Desk, schedule: Schedule, method: Method, args: unknown[], onEnd: () => void) {
    const { clock, codec } = desk.actor.venue;
    this.#desk = desk;
    this.#schedule = schedule;
    this.#post = () => desk.post(method, codec.copy(args), { accounted: false }, this);
    this.#onEnd = onEnd;
    this.#dueAt = clock.now() + schedule.ms;
    this.#wait(schedule.ms);
  }

  cancel(): void {
    this.#cancelWait?.();
    callOff(this.#tick);
  }

  resolve(): void {
    const { ms, repeat } = this.#schedule;
    const now = this.#desk.actor.venue.clock.now();
    if (repeat === 'never') {
      this.#onEnd();
    } else if (repeat === 'fixed-delay') {
      this.#wait(ms);
    } else {
      this.#dueAt += ms * Math.max(1, Math.ceil((now - this.#dueAt) / ms));
      this.#wait(this.#dueAt - now);
    }
  }

  reject(): void {
    this.resolve();
  }

  #wait(ms: number): void {
    const { venue } = this.#desk.actor;
    this.#cancelWait = venue.clock.after(ms, () => {
      if (!venue.timersOff) this.#tick = this.#post();
    });
  }
}

/** One instance's timers, by key. */
export class Timers {
  readonly #desk: Desk;
  readonly #timers = new Map<unknown, Timer>();

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  set(key: unknown, schedule: Schedule, method: Method, args: unknown[]): void {
    this.cancel(key);
    this.#timers.set(key, new Timer(this.#desk, schedule, method, args, () => this.#timers.delete(key)));
  }

  cancel(key: unknown): void {
    this.#timers.get(key)?.cancel();
    this.#timers.delete(key);
  }

  cancelAll(): void {
    for (const key of this.#timers.keys()) this.cancel(key);
  }
}
