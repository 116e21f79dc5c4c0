/**
 * Ensures that only one live actor in a system has a given `persistenceId`.
 *
 * Only spawned actors are registered. An entity has at most one activation, and the runtime can be asked whether that
 * exists, so entities cost nothing here. A registered owner is also checked for liveness, since its termination notice
 * may still be in transit.
 */
import { type ActorContext, CorecastError, type Ref } from '@corecast/core';
import { CellContext, Entities, Envelope, PING } from '@corecast/core/internal';
import { describeStream, type Stream, streamKey } from '../store/store.js';

export class IdRegistry {
  readonly #ctx: ActorContext;
  /** The spawned actor that owns each stream, by stream key. */
  readonly #owners = new Map<string, Ref>();
  /** The stream key of each owner, by ref id. */
  readonly #keysByOwner = new Map<string, string>();
  /** The last unfinished registration for each stream. A stream's registrations run one after another. */
  readonly #pending = new Map<string, Promise<unknown>>();

  constructor(ctx: ActorContext) {
    this.#ctx = ctx;
  }

  /**
   * Rejects if another live actor has the id. Returns undefined if no check is needed.
   * @param spawned the registering actor, or undefined if it is the stream's entity
   */
  register(stream: Stream, spawned: Ref | undefined): Promise<void> | undefined {
    if (spawned === undefined && this.#owners.size + this.#pending.size === 0) return undefined;
    const key = streamKey(stream);
    const attempt = (): Promise<void> => this.#register(stream, key, spawned);
    const result = this.#pending.get(key)?.then(attempt) ?? attempt();
    const forget = (): unknown => this.#pending.get(key) === settled && this.#pending.delete(key);
    const settled: Promise<unknown> = result.then(forget, forget);
    this.#pending.set(key, settled);
    return result;
  }

  unregister({ id }: Ref): void {
    const key = this.#keysByOwner.get(id);
    this.#keysByOwner.delete(id);
    if (key !== undefined && this.#owners.get(key)?.id === id) this.#owners.delete(key);
  }

  async #register(stream: Stream, key: string, spawned: Ref | undefined): Promise<void> {
    const owner = this.#owners.get(key);
    // An actor with the owner's path is the owner, restarted or re-created.
    const candidates =
      owner !== undefined && owner.path === spawned?.path ? [] : [owner, spawned && this.#entityOf(stream)];
    for (const candidate of candidates) {
      if (candidate === undefined || !(await isAlive(this.#ctx, candidate))) continue;
      throw new CorecastError(
        'DUPLICATE_NAME',
        `${describeStream(stream)} is already live as ${candidate.path}, and two actors cannot share a persistenceId. ` +
          "A spawned actor's is its first argument if that is a string, and otherwise its path",
      );
    }
    if (spawned === undefined) return;
    this.#owners.set(key, spawned);
    this.#keysByOwner.set(spawned.id, key);
    this.#ctx.watch(spawned);
  }

  #entityOf({ type, id }: Stream): Ref | undefined {
    try {
      return CellContext.runtimeOf(this.#ctx).extensions.get(Entities).refs.named(type, id);
    } catch (error) {
      // The id is too long for an entity.
      if (error instanceof RangeError) return undefined;
      throw error;
    }
  }
}

/** Whether the actor has yet to stop. It does not wait for the mailbox, and does not activate an entity. */
function isAlive(ctx: object, ref: Ref): Promise<boolean> {
  const runtime = CellContext.runtimeOf(ctx);
  return runtime.asks.send(new Envelope(runtime.checkRef(ref, 'isAlive').address, PING, [])).then(Boolean, () => false);
}
