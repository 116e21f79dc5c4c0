import { type Config, ConfigError, parsePath } from '@corecast/hocon';
import { akkaBlockAt, isJvmSection } from './akka.js';
import { type ConfigDocument, Entry } from './entry.js';

/** The names of the root. Where several set one key, the earliest wins. */
export const ROOT_NAMES = ['corecast', 'akka', 'pekko'];

/** The user's config over the reference, with the three names of the root joined into one. */
export class ConfigTree {
  readonly user: Config;
  readonly reference: Config;
  /** The user's whole config, exactly as written. */
  readonly top: Entry;
  readonly root: Entry;
  readonly actor: Entry;
  /** The reference's root alone, which is also the list of the keys that exist. */
  readonly defaults: Entry;

  constructor(user: Config, reference: Config, onRead?: (key: string) => void) {
    const written: ConfigDocument = { config: user, isReference: false, onRead };
    const roots = ROOT_NAMES.map((name) => ({ document: written, keys: [name] }));
    this.user = user;
    this.reference = reference;
    this.top = new Entry([], [{ document: written, keys: [] }]);
    this.defaults = new Entry(
      ['corecast'],
      [{ document: { config: reference, isReference: true }, keys: ['corecast'] }],
    );
    this.root = new Entry(['corecast'], roots).withFallback(this.defaults);
    this.actor = this.root.child('actor');
  }

  /** A child of the root, without the layers that are Akka's own section of that name. */
  section(name: string): Entry {
    return ROOT_NAMES.map((root) => this.top.child(root).child(name))
      .filter((section) => !isJvmSection(section, this.defaults))
      .reduceRight((fallback, section) => section.withFallback(fallback), this.defaults.child(name));
  }

  /** Whether the user set this value. A value that a substitution copied from the reference does not count. */
  isSetByUser(entry: Entry): boolean {
    return entry.written.exists && entry.origin?.file !== this.defaults.origin?.file;
  }

  /** The top-level entries of the user's config, other than the root. */
  outsideRoot(): Entry[] {
    return this.top.children().filter((entry) => !ROOT_NAMES.includes(entry.name));
  }

  /** Looks an id up as a path from the top, then from the root, then from the root's `actor`. */
  find(id: string): Entry | undefined {
    const [first, ...rest] = keysOf(id);
    if (first === undefined) return undefined;
    if (ROOT_NAMES.includes(first)) return blockAt(this.root, rest);
    // A built-in id wins over an application's key of the same name.
    if (rest.length === 0 && this.defaults.child('actor').child(first).isBlock) return this.actor.child(first);
    const keys = [first, ...rest];
    const found = [this.top, this.root, this.actor].map((from) => blockAt(from, keys));
    return found.find((entry) => entry?.written.exists) ?? found.find(Boolean);
  }

  /** The shortest id that names a block: a built-in one's bare name, or else its path as written. */
  idOf(block: Entry): string {
    const isBuiltIn = block.path.length === 3 && this.defaults.at(block.path.slice(1)) !== undefined;
    return isBuiltIn && block.path[0] === 'corecast' ? block.name : block.key;
  }
}

/** The entry at `keys`, with Akka's built-in block of that path as its fallback. */
export function blockAt(from: Entry, keys: readonly string[]): Entry | undefined {
  const [own, builtIn] = [from.at(keys), akkaBlockAt([...from.path, ...keys])];
  return own && builtIn ? own.withFallback(builtIn) : (own ?? builtIn);
}

/** Splits an id into keys. The result is empty if the id is not a valid path. */
export function keysOf(id: string): readonly string[] {
  try {
    return parsePath(id);
  } catch (error) {
    if (error instanceof ConfigError) return [];
    throw error;
  }
}
