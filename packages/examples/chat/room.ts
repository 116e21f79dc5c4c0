import { Actor, type Ref } from 'corecast';

export type Guest = Ref<{ hear(line: string): void }>;

const HISTORY_LINES = 20;

/** It takes one message at a time, so all its guests hear the same lines in the same order. */
export class Room extends Actor {
  static module = import.meta.url;
  readonly #guests = new Map<string, { guest: Guest; name: string }>();
  readonly #history: string[] = [];

  join(guest: Guest, name: string): void {
    for (const line of this.#history) guest.tell.hear(line);
    this.#guests.set(guest.id, { guest, name });
    this.ctx.watch(guest);
    this.#announce(`${name} joined`);
  }

  say(name: string, text: string): void {
    this.#announce(`${name}: ${text}`);
  }

  /** Leaving needs no message: a guest's actor stops with its connection. */
  protected override onTerminated({ id }: Ref): void {
    const name = this.#guests.get(id)?.name;
    this.#guests.delete(id);
    this.#announce(`${name} left`);
  }

  #announce(line: string): void {
    if (this.#history.push(line) > HISTORY_LINES) this.#history.shift();
    for (const { guest } of this.#guests.values()) guest.tell.hear(line);
  }
}
