import type { Cancel } from '../clock.js';
import { callOff, type Desk } from './desk.js';
import type { Envelope } from './envelope.js';
import { RECEIVE_TIMEOUT } from './method.js';

/** Runs a hook whenever an actor has had nothing to do for a while. A message only notes the time, and moves no timer. */
export class ReceiveTimeout {
  readonly #desk: Desk;
  readonly #ms: number;
  readonly #hook: () => unknown;
  #quietSince = 0;
  #cancelWait: Cancel | undefined;
  #notice: Envelope | undefined;

  constructor(desk: Desk, ms: number, hook: () => unknown) {
    this.#desk = desk;
    this.#ms = ms;
    this.#hook = hook;
    this.touch();
  }

  /** A message has been handled. */
  touch(): void {
    this.#quietSince = this.#desk.actor.venue.clock.now();
    callOff(this.#notice);
    if (this.#cancelWait === undefined) this.#wait(this.#ms);
  }

  cancel(): void {
    this.#cancelWait?.();
    callOff(this.#notice);
  }

  #wait(ms: number): void {
    const { actor } = this.#desk;
    const { clock } = actor.venue;
    this.#cancelWait = clock.after(ms, () => {
      const leftMs = actor.free ? this.#quietSince + this.#ms - clock.now() : this.#ms;
      this.#cancelWait = undefined;
      if (actor.venue.timersOff) return;
      if (leftMs > 0) this.#wait(leftMs);
      else this.#notice = this.#desk.post(RECEIVE_TIMEOUT, [], { run: this.#hook, accounted: false });
    });
  }
}
