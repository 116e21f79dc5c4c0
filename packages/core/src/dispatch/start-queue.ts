import Denque from 'denque';

/** One start in this many is from the depth that has waited longest, so that none starves. The number is a guess. */
const FAIRNESS_INTERVAL = 1024;

interface Level<Actor> {
  readonly depth: number;
  readonly actors: Denque<Actor>;
  /** The count of starts when the level was created or last served. */
  servedAt: number;
}

/**
 * The actors that wait for their first turn. The deepest in the tree go first, and siblings in the order of spawning.
 * Work that is divided among children then finishes one branch before the next, so few actors are alive at once.
 */
export class StartQueue<Actor> {
  /** Sorted by depth, with the deepest last. No level is empty. */
  readonly #levels: Level<Actor>[] = [];
  #starts = 0;

  get empty(): boolean {
    return this.#levels.length === 0;
  }

  add(actor: Actor, depth: number): void {
    const levels = this.#levels;
    let index = levels.length;
    while (index > 0 && levels[index - 1]!.depth >= depth) index--;
    if (index === levels.length || levels[index]!.depth !== depth)
      levels.splice(index, 0, { depth, actors: new Denque(), servedAt: this.#starts });
    levels[index]!.actors.push(actor);
  }

  /** The queue must not be empty. */
  take(): Actor {
    const index = ++this.#starts % FAIRNESS_INTERVAL === 0 ? this.#longestWaiting() : this.#levels.length - 1;
    const level = this.#levels[index]!;
    level.servedAt = this.#starts;
    if (level.actors.length === 1) this.#levels.splice(index, 1);
    return level.actors.shift()!;
  }

  #longestWaiting(): number {
    return this.#levels.reduce((best, { servedAt }, index, all) => (servedAt < all[best]!.servedAt ? index : best), 0);
  }
}
