import { Actor, type ActorContext, CorecastError, type MissingSelf } from '@corecast/core';
import { type Around, checkTypeName, declareBase, type HOOKS } from '@corecast/core/internal';
import { ERASURE, type SqlValue } from '../store/store.js';
import { userStatement } from '../store/user-sql.js';
import { EventSourced } from './event-sourced.js';
import { ProjectionRunner } from './projection-runner.js';
import { checkStatics, type PersistentStatics, readEvent } from './versioning.js';

/** Where an event comes from. */
export interface EventInfo {
  /** The `typeName` and the id of the actor that stored it. */
  readonly type: string;
  readonly id: string;
  /** The event's number among that actor's events, from 1. */
  readonly sequence: number;
  /** The event's position among all events. Positions rise in commit order, and may have gaps. */
  readonly position: number;
  readonly time: Date;
}

/**
 * An actor that receives the events of some classes in commit order, and continues from its stored offset after a
 * restart. Its class needs a `static typeName`, and `static sources`, a list of `EventSourced` classes.
 */
export abstract class Projection<Event, Self = MissingSelf> extends Actor<Self> {
  declare readonly [HOOKS]: 'handle' | 'onErased';
  /**
   * @internal A projection that ran as an entity would be passivated when idle, and no event would activate it again.
   */
  static passivation = false;

  #runner: ProjectionRunner | undefined;

  static {
    const around: Around = function (run, args, starts) {
      return starts ? (this as Projection<unknown>).#createRunner().start(run, starts === 'first') : run(...args);
    };
    declareBase(Projection, { hooks: ['handle'], around });
  }

  /** If this throws, it gets the same event again after a backoff. */
  protected abstract handle(event: Event, info: EventInfo): unknown;

  /**
   * Called in the place of an event when an actor has been erased, so that the projection can delete what it keeps of
   * that actor. It may not have seen the erased events. If this throws, it is called again after a backoff.
   */
  protected onErased(_info: EventInfo): unknown {
    return undefined;
  }

  /**
   * Runs a statement in the journal's database, in the transaction that stores the offset, so each event takes effect
   * there exactly once. Call it from `preStart`, `handle` or `onErased`. The parameters are `$1`, `$2` and so on.
   */
  protected sql(statement: string, ...params: SqlValue[]): void {
    const statements = this.#runner?.statements;
    if (statements === undefined)
      throw new CorecastError('NOT_PROJECTING', 'sql can be used only in preStart and in handle or onErased');
    statements.push(userStatement('sql', statement, params));
  }

  #createRunner(): ProjectionRunner {
    const type = this.constructor as object as { name: string; typeName: unknown; sources?: unknown };
    const { typeName, sources } = type;
    checkTypeName(type, typeName);
    if (
      !Array.isArray(sources) ||
      sources.length === 0 ||
      !sources.every((each) => each?.prototype instanceof EventSourced)
    ) {
      throw new TypeError(`${type.name} needs static sources, a list of classes that extend EventSourced`);
    }
    sources.forEach(checkStatics);
    const byName = new Map<string, PersistentStatics>(sources.map((source) => [source.typeName, source]));
    this.#runner = new ProjectionRunner(this.ctx as ActorContext, typeName, [...byName.keys()], (stored) => {
      const { type, id, sequence, position, time } = stored;
      const info = { type, id, sequence, position, time: new Date(time) };
      if (stored.version === ERASURE.version) return this.onErased(info);
      return this.handle(readEvent(byName.get(type)!, stored, stored) as Event, info);
    });
    return this.#runner;
  }
}
