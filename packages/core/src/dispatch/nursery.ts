import Denque from 'denque';

/** One start in this many is of the shallowest, so that none waits for ever. A guess. */
const FAIR_EVERY = 1024;

/**
 * The actors that wait for their first turn: the deepest in the tree first, and siblings in the order of spawning. Work
 * that divides itself among children then finishes one branch before it opens the next, and few actors are alive at once.
 */
export class Nursery<Actor> {
  /** The deepest comes last, and none is empty. */
  readonly #levels: { readonly depth: number; readonly actors: Denque<Actor> }[] = [];
  #starts = 0;

  get empty(): boolean {
    return this.#levels.length === 0;
  }

  add(actor: Actor, depth: number): void {
    const levels = this.#levels;
    let index = levels.length;
    while (index > 0 && levels[index - 1]!.depth >= depth) index--;
    if (index === levels.length || levels[index]!.depth !== depth)
      levels.splice(index, 0, { depth, actors: new Denque() });
    levels[index]!.actors.push(actor);
  }

  /** It must not be empty. */
  take(): Actor {
    this.#starts = (this.#starts + 1) % FAIR_EVERY;
    const index = this.#starts === 0 ? 0 : this.#levels.length - 1;
    const { actors } = this.#levels[index]!;
    if (actors.length === 1) this.#levels.splice(index, 1);
    return actors.shift()!;
  }
}
