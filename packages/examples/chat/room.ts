import { Actor, type Ref } from 'corecast';

export type User = Ref<{ send(line: string): void }>;

const HISTORY_LINES = 20;

/** An entity for each topic. It handles one message at a time, so all its users get the same lines in the same order. */
export class Room extends Actor {
  static module = import.meta.url;
  static passivation = false;
  readonly #users = new Map<string, { user: User; name: string }>();
  readonly #history: string[] = [];

  join(user: User, name: string): void {
    for (const line of this.#history) user.tell.send(line);
    this.#users.set(user.id, { user, name });
    this.ctx.watch(user);
    this.#broadcast(`${name} joined`);
  }

  say(name: string, text: string): void {
    this.#broadcast(`${name}: ${text}`);
  }

  /** Leaving needs no message: a user's actor stops with its connection. */
  protected override onTerminated({ id }: Ref): void {
    const name = this.#users.get(id)?.name;
    this.#users.delete(id);
    this.#broadcast(`${name} left`);
    if (this.#users.size === 0) this.ctx.stop();
  }

  #broadcast(line: string): void {
    if (this.#history.push(line) > HISTORY_LINES) this.#history.shift();
    for (const { user } of this.#users.values()) user.tell.send(line);
  }
}
