import type { Router } from '../actor/actor-ref.js';
import type { Address } from '../actor/address.js';
import type { Terms } from '../actor/envelope.js';
import { AWAIT_TASKS, type Method } from '../actor/method.js';
import type { Route } from '../actor/protocol.js';
import type { Venue } from '../actor/venue.js';

/** The ref to a module's tasks. It sends to one actor as any ref does, but its asks have no timeout. */
export class TasksRouter implements Router {
  readonly plan = { kind: 'tasks' };
  readonly timeout = Infinity;
  readonly routees: readonly [Address];
  readonly #venue: Venue;

  constructor(venue: Venue, address: Address) {
    this.routees = [address];
    this.#venue = venue;
  }

  deliver(to: Address, method: Method, args: unknown[], askId: number, terms?: Terms): void {
    this.#peer.deliver(to, method, args, askId, terms);
  }

  cancel(askId: number): void {
    this.#peer.cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.#peer.credit(askId, items);
  }

  flush(): Promise<unknown> {
    return this.#venue.asks.send(this.routees[0], AWAIT_TASKS, [], { timeout: Infinity }).catch(() => {});
  }

  close(): readonly Address[] {
    return [];
  }

  get #peer(): Route {
    return this.#venue.peers.at(this.routees[0].slot);
  }
}
