/** Finds the exports of modules by a key that every thread understands. */
export interface ModuleLoader {
  /** The program's main file, which no other thread may load. */
  readonly entryUrl: string | undefined;
  /** Throws if no other thread could load the module. The message says what to change about `what`. */
  urlOf(module: unknown, what: string): string;
  /** Throws if no other thread could load the class. */
  classKey(type: abstract new (...args: never[]) => object): string;
  /** Throws if no other thread could load the module. */
  exportKey(module: string, exportName: string): string;
  /** The key of an object with the module's exports as `exposed`. Throws if no other thread could load the module. */
  moduleKey(module: unknown): string;
  /** The name of the class, the export or the module's file. */
  nameOf(key: string): string;
  /** The export, if `load` has found it. */
  loaded(key: string): unknown;
  /** The class that `classKey` was given, or else the export if `load` has found it. */
  known(key: string): unknown;
  load(key: string): Promise<unknown>;
  /** All exports of a module. `url` comes from `urlOf`. */
  loadModule(url: string): Promise<Record<string, unknown>>;
}
