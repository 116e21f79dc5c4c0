import type { Ref } from '../../api/ref.js';

declare const protocol: unique symbol;

/** Names a service whose actors take the messages of `P`. It is a plain value, and can be sent. */
export interface ServiceKey<P = unknown> {
  readonly service: string;
  readonly [protocol]?: P;
}

/** Keys with one name are the same key, on every thread. */
export function serviceKey<P = unknown>(name: string): ServiceKey<P> {
  if (typeof name !== 'string') throw new TypeError("A service key's name must be a string");
  return Object.freeze({ service: name });
}

export function serviceOf(key: unknown, use: string): string {
  const { service } = Object(key) as Partial<ServiceKey>;
  if (typeof service === 'string') return service;
  throw new TypeError(`${use} takes a key made by serviceKey(name)`);
}

/** Keeps a set of refs for each key, and forgets an actor when it stops. */
export interface Receptionist {
  /** Resolves once `find` returns the ref, and the listeners on this thread have been called. */
  register<P>(key: ServiceKey<P>, ref: Ref<NoInfer<P>>): Promise<void>;
  deregister<P>(key: ServiceKey<P>, ref: Ref<NoInfer<P>>): Promise<void>;
  /** Returns the refs in the order of registration. */
  find<P>(key: ServiceKey<P>): Promise<Ref<P>[]>;
  /**
   * Calls the listener with the current set, and again after each change. Returns the function that unsubscribes. An
   * actor's subscriptions also end when it stops or restarts.
   */
  subscribe<P>(key: ServiceKey<P>, listener: (refs: Ref<P>[]) => unknown): () => void;
}

declare module '../../api/context.js' {
  interface ActorScope {
    readonly receptionist: Receptionist;
  }
}
