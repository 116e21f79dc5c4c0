import { Actor, type ActorContext, CorecastError } from '@corecast/core';
import { type Around, checkTypeName, declareBase, type HOOKS } from '@corecast/core/seams';
import type { SqlValue } from '../store/store.js';
import { EventSourced } from './event-sourced.js';
import { Follower } from './follower.js';
import { statementOf } from './statement.js';
import { checkStatics, readEvent, type Statics } from './versions.js';

/** Where an event comes from. */
export interface EventInfo {
  /** The `typeName` and the id of the actor that stored it. */
  readonly type: string;
  readonly id: string;
  /** Among that actor's events, from 1. */
  readonly sequence: number;
  /** Among all events. It rises in the order of their commits, and may have gaps. */
  readonly position: number;
  readonly time: Date;
}

/**
 * An actor that is handed the events of some classes in the order of their commits, and goes on after a restart where it
 * left off. Its class needs a `static typeName`, and `static sources`, a list of `EventSourced` classes.
 */
export abstract class Projection<Event, Self = unknown> extends Actor<Self> {
  declare readonly [HOOKS]: 'handle';
  /** @internal As an entity it would stop following when idle, and no event would wake it. */
  static passivation = false;

  #follower: Follower | undefined;

  static {
    const around: Around = function (run, args, starts) {
      return starts ? (this as Projection<unknown>).#follow().start(run, starts === 'first') : run(...args);
    };
    declareBase(Projection, { hooks: ['handle'], around });
  }

  /** If it throws, it is given the same event again after a backoff. */
  protected abstract handle(event: Event, info: EventInfo): unknown;

  /**
   * In `preStart` or `handle`: has a statement run in the journal's database, in the transaction that stores the offset.
   * So each event takes effect there exactly once. The parameters are `$1`, `$2` and so on.
   */
  protected sql(statement: string, ...params: SqlValue[]): void {
    const statements = this.#follower?.statements;
    if (statements === undefined)
      throw new CorecastError('NOT_PROJECTING', 'sql can be used only in preStart and in handle');
    statements.push(statementOf('sql', statement, params));
  }

  #follow(): Follower {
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
    const byName = new Map<string, Statics>(sources.map((source) => [source.typeName, source]));
    this.#follower = new Follower(this.ctx as ActorContext, typeName, [...byName.keys()], (stored) => {
      const { type, id, sequence, position, time } = stored;
      const event = readEvent(byName.get(type)!, stored, stored) as Event;
      return this.handle(event, { type, id, sequence, position, time: new Date(time) });
    });
    return this.#follower;
  }
}
