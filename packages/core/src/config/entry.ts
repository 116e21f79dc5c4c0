import { type Config, ConfigError, formatPath, type Origin } from '@corecast/hocon';
import { printable, quote } from './printable.js';

/** A config that entries are read from: the user's, or the reference. */
export interface ConfigDocument {
  readonly config: Config;
  readonly isReference: boolean;
  /** Called with each key whose value is read, so that `corecast config` can list the others. */
  readonly onRead?: (key: string) => void;
}

interface Layer {
  readonly document: ConfigDocument;
  readonly keys: readonly string[];
}

/**
 * One place in the config, seen through every layer that may set it. A dispatcher's `throughput`, say, may come from
 * its own block, from `akka.actor.default-dispatcher` or from the reference. Merging those beforehand would lose
 * which one it was; an entry keeps them apart, so that an error names the key that the user wrote.
 */
export class Entry {
  /** The entry's path, with the root spelt `corecast`. */
  readonly path: readonly string[];
  /** The layers that have a value here, strongest first. */
  readonly #layers: readonly Layer[];

  constructor(path: readonly string[], layers: readonly Layer[]) {
    this.path = path;
    this.#layers = layers.filter((layer) => typeOf(layer) !== undefined);
  }

  get name(): string {
    return this.path.at(-1) ?? '';
  }

  /** The entry's path, as the strongest layer spells it. */
  get keys(): readonly string[] {
    return this.#layers[0]?.keys ?? this.path;
  }

  get key(): string {
    return formatPath(this.keys);
  }

  get type(): ReturnType<Config['typeOf']> {
    return this.#layers[0] && typeOf(this.#layers[0]);
  }

  get exists(): boolean {
    return this.#layers.length > 0;
  }

  get isBlock(): boolean {
    return this.type === 'object';
  }

  get origin(): Origin | undefined {
    return this.#layers[0]?.document.config.origin(this.keys);
  }

  /** The entry without the reference beneath it. */
  get written(): Entry {
    return new Entry(
      this.path,
      this.#layers.filter((layer) => !layer.document.isReference),
    );
  }

  /** The entry with `fallback` as its weakest layers. */
  withFallback(fallback: Entry): Entry {
    return new Entry(this.path, [...this.#layers, ...fallback.#layers]);
  }

  child(name: string): Entry {
    const layers = this.#blockLayers().map(({ document, keys }) => ({ document, keys: [...keys, name] }));
    return new Entry([...this.path, name], layers);
  }

  /** The entry that `keys` lead to from here, if there is one. */
  at(keys: readonly string[]): Entry | undefined {
    const [first, ...rest] = keys;
    if (first === undefined) return this.exists ? this : undefined;
    return this.isBlock ? this.child(first).at(rest) : undefined;
  }

  childNames(): string[] {
    const names = this.#blockLayers().flatMap(({ document: { config }, keys }) =>
      (keys.length > 0 ? config.getConfig(keys) : config).keys(),
    );
    return [...new Set(names)];
  }

  children(): Entry[] {
    return this.childNames().map((name) => this.child(name));
  }

  /** Everything inside the entry, each block before its contents. */
  *descendants(): Generator<Entry> {
    if (!this.isBlock) return;
    for (const child of this.children()) {
      yield child;
      yield* child.descendants();
    }
  }

  /** The value as text, which does not count as reading it; undefined for a block, a list or null. */
  peek(): string | undefined {
    const isScalar = this.type === 'string' || this.type === 'number' || this.type === 'boolean';
    return isScalar ? this.#layers[0]!.document.config.getString(this.keys) : undefined;
  }

  /** Reads the strongest layer with one of `Config`'s getters. */
  read<T>(get: (config: Config, keys: readonly string[]) => T): T {
    const layer = this.#layers[0];
    if (!layer) throw this.error('the key is missing');
    layer.document.onRead?.(this.key);
    return get(layer.document.config, layer.keys);
  }

  /** The options that make a `ConfigError` point at this entry. */
  get location(): { origin: Origin | undefined; key: string } {
    return { origin: this.origin, key: printable(this.key) };
  }

  error(problem: string, cause?: unknown): ConfigError {
    return new ConfigError(problem, { ...this.location, cause });
  }

  expected(what: string): ConfigError {
    const text = this.peek();
    const found =
      text !== undefined ? quote(text) : this.isBlock ? 'a block' : this.type === 'list' ? 'a list' : 'null';
    return this.error(`expected ${what}, found ${found}`);
  }

  #blockLayers(): Layer[] {
    if (this.exists && !this.isBlock) throw this.expected('a block in braces');
    return this.#layers.filter((layer) => typeOf(layer) === 'object');
  }
}

function typeOf({ document, keys }: Layer): ReturnType<Config['typeOf']> {
  return keys.length > 0 ? document.config.typeOf(keys) : 'object';
}
