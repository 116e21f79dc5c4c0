import { type Catalog, ModuleCatalog } from '@corecast/core/seams';

type Class = abstract new (...args: never[]) => object;

/** What the threads of a simulation can load: any class that one of them has named, and modules' exports. */
export class Library {
  readonly modules = new ModuleCatalog(undefined);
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

/** One simulated thread's catalog. As on a real thread, the first use of a class has to wait for it. */
export class SimulatedCatalog implements Catalog {
  readonly entryUrl = undefined;
  readonly #library: Library;
  readonly #inOwnTurn: <T>(work: Promise<T>) => Promise<T>;
  readonly #given = new Map<string, Class>();
  readonly #loaded = new Map<string, unknown>();

  /** @param inOwnTurn settles like the work, in a later turn of this thread */
  constructor(library: Library, inOwnTurn: <T>(work: Promise<T>) => Promise<T>) {
    this.#library = library;
    this.#inOwnTurn = inOwnTurn;
  }

  urlOf(module: unknown, what: string): string {
    return this.#library.modules.urlOf(module, what);
  }

  classKey(type: Class): string {
    const key = this.#library.keyOf(type);
    this.#given.set(key, type);
    return key;
  }

  exportKey(module: string, exportName: string): string {
    return this.#library.modules.exportKey(module, exportName);
  }

  nameOf(key: string): string {
    return this.#library.nameOf(key);
  }

  loaded(key: string): unknown {
    return this.#loaded.get(key);
  }

  known(key: string): unknown {
    return this.#given.get(key) ?? this.#loaded.get(key);
  }

  loadModule(url: string): Promise<Record<string, unknown>> {
    return this.#library.modules.loadModule(url);
  }

  async load(key: string): Promise<unknown> {
    if (!this.#loaded.has(key)) this.#loaded.set(key, await this.#inOwnTurn(this.#library.find(key)));
    return this.#loaded.get(key);
  }
}
