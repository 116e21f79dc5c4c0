import { ConfigError, type Origin } from './config-error.js';
import { BOOLEAN, type Conversion, DURATION, NUMBER, SIZE, STRING } from './conversions.js';
import { formatPath, type Path, parsePath } from './path.js';
import {
  describe,
  fieldsToJson,
  find,
  indexedItems,
  type Json,
  merge,
  type ObjectValue,
  toJson,
  type Value,
} from './value.js';

/** All that a `Config` holds, in a form that survives a structured clone. Its layout is private to this package. */
export interface ConfigData {
  readonly root: ObjectValue;
  /** The objects that `root` was merged from, highest priority first, each with its path in its own file. */
  readonly sources: readonly { readonly root: ObjectValue; readonly prefix: readonly string[] }[];
}

/**
 * A resolved, immutable configuration. A path is an expression such as `a.b."c.d"`, or an array of keys.
 * A getter throws a `ConfigError` if the value is missing, null or of another type.
 */
export class Config {
  readonly #data: ConfigData;

  private constructor(data: ConfigData) {
    this.#data = data;
  }

  /** @internal */
  static fromData(data: ConfigData): Config {
    return new Config(data);
  }

  /** @internal */
  static toData(config: Config): ConfigData {
    return config.#data;
  }

  /** A fresh copy as plain objects and arrays. */
  toJSON(): { [key: string]: Json } {
    return fieldsToJson(this.#data.root);
  }

  /** The direct keys, unquoted, in order of first appearance. */
  keys(): string[] {
    return [...this.#data.root.fields.keys()];
  }

  /** Whether there is a value other than null. */
  has(path: Path): boolean {
    return (this.typeOf(path) ?? 'null') !== 'null';
  }

  /** The type as written, so `"8"`, `on` and `10s` are all strings. Undefined if the key is missing. */
  typeOf(path: Path): 'object' | 'list' | 'string' | 'number' | 'boolean' | 'null' | undefined {
    return find(this.#data.root, keysOf(path))?.type;
  }

  /** Where the key got its value. For an object that was written in pieces, the first of them. */
  origin(path: Path): Origin {
    return { ...this.#get(keysOf(path), 'a value').origin };
  }

  /** A number or a boolean reads as it was written. */
  getString(path: Path): string {
    return this.#convert(path, STRING);
  }

  getNumber(path: Path): number {
    return this.#convert(path, NUMBER);
  }

  /** Also reads `on`, `off`, `yes` and `no`. */
  getBoolean(path: Path): boolean {
    return this.#convert(path, BOOLEAN);
  }

  /** In milliseconds, which is also the unit of a bare number. */
  getDuration(path: Path): number {
    return this.#convert(path, DURATION);
  }

  /** A size such as `512KiB` or `10MB`, in whole bytes. */
  getBytes(path: Path): number {
    return this.#convert(path, SIZE);
  }

  /** Also reads an object whose keys are indices, which is how a .properties file writes a list. */
  getList(path: Path): Json[] {
    const keys = keysOf(path);
    const value = this.#get(keys, 'a list');
    const items = value.type === 'list' ? value.items : value.type === 'object' && indexedItems(value.fields);
    if (!items) throw this.#mismatch(keys, 'a list', value);
    return items.map(toJson);
  }

  /** The object at `path`. Its errors still name whole keys. */
  getConfig(path: Path): Config {
    const keys = keysOf(path);
    const root = this.#get(keys, 'an object');
    if (root.type !== 'object') throw this.#mismatch(keys, 'an object', root);
    const sources = this.#data.sources.flatMap((source) => {
      const part = find(source.root, keys);
      return part?.type === 'object' ? { root: part, prefix: [...source.prefix, ...keys] } : [];
    });
    return new Config({ root, sources });
  }

  /** This configuration merged over `other`. Substitutions are already resolved, so neither side sees the other's keys. */
  withFallback(other: Config): Config {
    const [over, under] = [this.#data, other.#data];
    return new Config({ root: merge(over.root, under.root), sources: [...over.sources, ...under.sources] });
  }

  #convert<T>(path: Path, { expected, read }: Conversion<T>): T {
    const keys = keysOf(path);
    const value = this.#get(keys, expected);
    const refuse = (explanation?: string): never => {
      throw this.#mismatch(keys, expected, value, explanation);
    };
    if (!('text' in value) || value.type === 'null') return refuse();
    return read(value.text, refuse) ?? refuse();
  }

  #get(keys: readonly string[], expected: string): Value {
    let value: Value = this.#data.root;
    for (const [depth, key] of keys.entries()) {
      if (value.type !== 'object') throw this.#mismatch(keys.slice(0, depth), 'an object', value);
      const field = value.fields.get(key);
      if (!field) throw this.#error(keys, `expected ${expected}, but the key is missing`, value.origin);
      value = field;
    }
    return value;
  }

  #mismatch(keys: readonly string[], expected: string, found: Value, explanation?: string): ConfigError {
    const problem = `expected ${expected}, found ${describe(found)}`;
    return this.#error(keys, explanation ? `${problem}; ${explanation}` : problem, found.origin);
  }

  #error(keys: readonly string[], problem: string, origin: Origin): ConfigError {
    const { sources } = this.#data;
    const { prefix } = sources.find((source) => find(source.root, keys)) ?? sources[0]!;
    return new ConfigError(problem, { origin, key: formatPath([...prefix, ...keys]) });
  }
}

function keysOf(path: Path): readonly string[] {
  return typeof path === 'string' ? parsePath(path) : path;
}

/** A config that holds `config` under `key`, and nothing else. */
export function atKey(config: Config, key: string): Config {
  const inner = toData(config).root;
  const root: ObjectValue = { type: 'object', fields: new Map([[key, inner]]), sealed: false, origin: inner.origin };
  return fromData({ root, sources: [{ root, prefix: [] }] });
}

/** The form in which to post a `Config` to another thread. Nothing is copied until it is posted. */
export function toData(config: Config): ConfigData {
  return Config.toData(config);
}

export function fromData(data: ConfigData): Config {
  return Config.fromData(data);
}
