import { ActorSystem } from 'corecast';

/** Next.js may run a module more than once, and the process should have one system. */
export function system() {
  globalThis.actorSystem ??= ActorSystem.start();
  return globalThis.actorSystem;
}
