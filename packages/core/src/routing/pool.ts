import { Actor } from '../actor/actor.js';

/** The parent of a pool's routees, on the thread that spawned it. It only supervises: senders pick the routee. */
export class Pool extends Actor {
  /** The routees stay, and restart with the pool, since every ref to the pool holds their addresses. */
  protected override preRestart(): void {}
}
