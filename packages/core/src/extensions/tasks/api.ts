import type { SpawnOptions } from '../../api/context.js';
import type { Ref } from '../../api/ref.js';

export interface TasksOptions extends Pick<SpawnOptions, 'name'> {
  /** The dispatcher whose config says how many threads the tasks get. The tasks do not run on that dispatcher's threads. */
  readonly dispatcher?: string | undefined;
  /** With this many tasks waiting for a thread, an ask rejects with `MailboxFullError`. */
  readonly maxQueue?: number | undefined;
}

declare module '../../api/context.js' {
  interface ActorScope {
    /** Runs a module's exported functions on threads of their own, where a signal or a timeout can kill one. */
    tasks<Module>(module: string | URL, options?: TasksOptions): Ref<Module>;
  }
}
