import { ImportLoader, type ModuleLoader } from '@corecast/core/internal';

type Class = abstract new (...args: never[]) => object;

/** Shared by a simulation's threads, which can load any class that one of them has a key for, and any module's exports. */
export class ClassRegistry {
  readonly modules = new ImportLoader(undefined);
  readonly #keys = new Map<Class, string>();
  readonly #classes = new Map<string, Class>();

  keyOf(type: Class): string {
    let key = this.#keys.get(type);
    if (key === undefined) {
      key = `${type.name} ${this.#keys.size}`;
      this.#keys.set(type, key);
      this.#classes.set(key, type);
    }
    return key;
  }

  nameOf(key: string): string {
    return this.#classes.get(key)?.name ?? this.modules.nameOf(key);
  }

  async find(key: string): Promise<unknown> {
    return this.#classes.get(key) ?? this.modules.load(key);
  }
}

/** One simulated thread's module loader. As on a real thread, the first use of a class waits for it to load. */
export class SimulatedLoader implements ModuleLoader {
  readonly entryUrl = undefined;
  readonly #registry: ClassRegistry;
  readonly #inLaterTurn: <T>(work: Promise<T>) => Promise<T>;
  readonly #keyed = new Map<string, Class>();
  readonly #loaded = new Map<string, unknown>();

  /** @param inLaterTurn returns a promise that settles like the work, but in a later turn of this thread */
  constructor(registry: ClassRegistry, inLaterTurn: <T>(work: Promise<T>) => Promise<T>) {
    this.#registry = registry;
    this.#inLaterTurn = inLaterTurn;
  }

  urlOf(module: unknown, what: string): string {
    return this.#registry.modules.urlOf(module, what);
  }

  classKey(type: Class): string {
    const key = this.#registry.keyOf(type);
    this.#keyed.set(key, type);
    return key;
  }

  exportKey(module: string, exportName: string): string {
    return this.#registry.modules.exportKey(module, exportName);
  }

  moduleKey(module: unknown): string {
    return this.#registry.modules.moduleKey(module);
  }

  nameOf(key: string): string {
    return this.#registry.nameOf(key);
  }

  loaded(key: string): unknown {
    return this.#loaded.get(key);
  }

  known(key: string): unknown {
    return this.#keyed.get(key) ?? this.#loaded.get(key);
  }

  loadModule(url: string): Promise<Record<string, unknown>> {
    return this.#registry.modules.loadModule(url);
  }

  async load(key: string): Promise<unknown> {
    if (!this.#loaded.has(key)) this.#loaded.set(key, await this.#inLaterTurn(this.#registry.find(key)));
    return this.#loaded.get(key);
  }
}
