import type { Ref } from '../../api/ref.js';

/** When a type's entities are stopped to free their memory. `false` means never. */
export type Passivation =
  | false
  | {
      /** Milliseconds without a message. */
      readonly idle?: number | undefined;
      /** Past this many, the least recently used go. */
      readonly maxLive?: number | undefined;
    };

declare module '../../api/context.js' {
  interface ActorScope {
    /** The one actor of this class that has this id. Its first message builds it, with the id as its argument. */
    entity<E extends object>(type: new (id: string) => E, id: string): Ref<E>;
  }
}
