/**
 * Lets only one live actor of a system have a `persistenceId`.
 *
 * Only spawned actors are listed. An entity has one activation anyway, and whether that exists can be asked. So entities
 * cost nothing here. A holder is asked too before it wins, since the news of its end may still be on its way.
 */
import { type ActorContext, CorecastError, type Ref } from '@corecast/core';
import { CellContext } from '@corecast/core/seams';
import { keyOf, nameOf, type Stream } from '../store/store.js';

export class IdClaims {
  readonly #ctx: ActorContext;
  /** By the stream's key. */
  readonly #holders = new Map<string, Ref>();
  /** By the holder's id. */
  readonly #keys = new Map<string, string>();
  /** The last undecided claim of each stream. They are decided in turn. */
  readonly #deciding = new Map<string, Promise<unknown>>();

  constructor(ctx: ActorContext) {
    this.#ctx = ctx;
  }

  /**
   * Rejects if another live actor has the id. Undefined if there is nothing to decide.
   * @param spawned the claimant, or undefined for the stream's entity
   */
  claim(stream: Stream, spawned: Ref | undefined): Promise<void> | undefined {
    if (spawned === undefined && this.#holders.size + this.#deciding.size === 0) return undefined;
    const key = keyOf(stream);
    const decide = (): Promise<void> => this.#decide(stream, key, spawned);
    const decision = this.#deciding.get(key)?.then(decide) ?? decide();
    const forget = (): unknown => this.#deciding.get(key) === decided && this.#deciding.delete(key);
    const decided: Promise<unknown> = decision.then(forget, forget);
    this.#deciding.set(key, decided);
    return decision;
  }

  release({ id }: Ref): void {
    const key = this.#keys.get(id);
    this.#keys.delete(id);
    if (key !== undefined && this.#holders.get(key)?.id === id) this.#holders.delete(key);
  }

  async #decide(stream: Stream, key: string, spawned: Ref | undefined): Promise<void> {
    const holder = this.#holders.get(key);
    // One path is one actor, also after a restart.
    const rivals =
      holder !== undefined && holder.path === spawned?.path ? [] : [holder, spawned && this.#entityOf(stream)];
    for (const rival of rivals) {
      if (rival === undefined || !(await CellContext.isAlive(this.#ctx, rival))) continue;
      throw new CorecastError(
        'DUPLICATE_NAME',
        `${nameOf(stream)} is already live as ${rival.path}, and two actors cannot share a persistenceId. ` +
          "A spawned actor's is its first argument if that is a string, and otherwise its path",
      );
    }
    if (spawned === undefined) return;
    this.#holders.set(key, spawned);
    this.#keys.set(spawned.id, key);
    this.#ctx.watch(spawned);
  }

  #entityOf({ type, id }: Stream): Ref | undefined {
    try {
      return CellContext.backstage(this.#ctx).entities.refs.named(type, id);
    } catch (error) {
      // The id is too long for an entity.
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  }
}
