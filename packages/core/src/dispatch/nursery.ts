import Denque from 'denque';

/** One start in this many is from the depth that has waited longest, so that none waits for ever. A guess. */
const FAIR_EVERY = 1024;

interface Level<Actor> {
  readonly depth: number;
  readonly actors: Denque<Actor>;
  /** The count of starts when it was made or last served. */
  since: number;
}

/**
 * The actors that wait for their first turn: the deepest in the tree first, and siblings in the order of spawning. Work
 * that divides itself among children then finishes one branch before it opens the next, and few actors are alive at once.
 */
export class Nursery<Actor> {
  /** The deepest comes last, and none is empty. */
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
      levels.splice(index, 0, { depth, actors: new Denque(), since: this.#starts });
    levels[index]!.actors.push(actor);
  }

  /** It must not be empty. */
  take(): Actor {
    const index = ++this.#starts % FAIR_EVERY === 0 ? this.#longestWaiting() : this.#levels.length - 1;
    const level = this.#levels[index]!;
    level.since = this.#starts;
    if (level.actors.length === 1) this.#levels.splice(index, 1);
    return level.actors.shift()!;
  }

  #longestWaiting(): number {
    return this.#levels.reduce((best, { since }, index, all) => (since < all[best]!.since ? index : best), 0);
  }
}
