import type { CallOptions, OptionsWithArgs, SpawnOptions } from '../../api/context.js';
import type { Ref } from '../../api/ref.js';
import type { SpawnArgs, Spawnable, SpawnedBy } from '../../api/spawnable.js';
import type { RouterName } from '../../config/index.js';
import type { ServiceKey } from '../receptionist/api.js';

/** The size of a pool that grows while messages wait, and whose idle routees end. It needs the `balancing` router. */
export interface ElasticPoolSize {
  /** How many routees start with the pool, and stay. Left out, 0. */
  readonly min?: number | undefined;
  /** Left out, the dispatcher's number of threads, or `min` if that is more. */
  readonly max?: number | undefined;
  /** After how many milliseconds without a call any other routee ends. Left out, 60,000. */
  readonly idle?: number | undefined;
}

export interface PoolOptions extends Omit<SpawnOptions, 'member'>, CallOptions {
  /** The number of routees, or its bounds. Left out, the dispatcher's number of threads. */
  readonly size?: number | ElasticPoolSize | undefined;
  /** How messages are shared out. Left out, `balancing`: each goes to the first routee that is free. */
  readonly router?: RouterName | undefined;
  /** With this many messages waiting, an ask rejects with `MailboxFullError`, a tell is dropped and a push waits. */
  readonly maxQueue?: number | undefined;
}

export interface GroupOptions extends Pick<SpawnOptions, 'name'> {
  /** Left out, `round-robin`. */
  readonly router?: Exclude<RouterName, 'balancing'> | undefined;
}

declare module '../../api/context.js' {
  interface ActorScope {
    /** Creates several actors of one class, spread over the dispatcher's threads, behind one ref. */
    pool<C extends Spawnable>(type: C, ...options: OptionsWithArgs<PoolOptions, SpawnArgs<C>>): Ref<SpawnedBy<C>>;
    /** Runs a module's exported functions on the dispatcher's threads: `pool<typeof import('./jobs.js')>(url)`. */
    pool<Module>(module: string | URL, options?: PoolOptions): Ref<Module>;
    /** One ref for actors that exist already: the given ones, or those that are registered under a key at the time. */
    group<P>(routees: readonly Ref<P>[] | ServiceKey<P>, options?: GroupOptions): Ref<P>;
  }
}
