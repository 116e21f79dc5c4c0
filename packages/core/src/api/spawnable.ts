import { shareClass } from '../base/copies.js';

/** The shape of an `Actor` subclass, as far as spawning needs it. */
export type ActorClass = new (...args: never[]) => object;

declare const actorClass: unique symbol;

/** Stands for an actor class that this thread has not loaded. */
export class ActorAt<C extends ActorClass> {
  declare readonly [actorClass]: C;
  readonly module: string;
  readonly exportName: string;

  /** @internal */
  constructor(module: string, exportName: string) {
    this.module = module;
    this.exportName = exportName;
  }
}

shareClass(ActorAt, 'ActorAt');

/**
 * Names an actor class by its module and export, so that only the actor's own thread loads it:
 * `actorAt<typeof Model>(new URL('./model.js', import.meta.url), 'Model')`.
 */
export function actorAt<C extends ActorClass>(module: string | URL, exportName: string): ActorAt<C> {
  return new ActorAt(String(module), exportName);
}

export type Spawnable = ActorClass | ActorAt<ActorClass>;

type ClassOf<S> = S extends ActorAt<infer C> ? C : S;

export type SpawnedBy<S> = ClassOf<S> extends new (...args: never) => infer Instance ? Instance : never;

export type SpawnArgs<S> = ClassOf<S> extends new (...args: infer Args) => unknown ? Args : never;
