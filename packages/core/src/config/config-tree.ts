import { type Config, ConfigError, parsePath } from '@corecast/hocon';
import { akkaBlockAt } from './akka-blocks.js';
import { type Document, Entry } from './entry.js';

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
    const written: Document = { config: user, isReference: false, onRead };
    const roots = ROOT_NAMES.map((name) => ({ document: written, keys: [name] }));
    this.user = user;
    this.reference = reference;
    this.top = new Entry([], [{ document: written, keys: [] }]);
    this.defaults = new Entry(
      ['corecast'],
      [{ document: { config: reference, isReference: true }, keys: ['corecast'] }],
    );
    this.root = new Entry(['corecast'], roots).orElse(this.defaults);
    this.actor = this.root.child('actor');
  }

  /** Whether the user chose this value. One that a substitution copied from the reference was not chosen. */
  isChosen(entry: Entry): boolean {
    return entry.written.exists && entry.origin?.file !== this.defaults.origin?.file;
  }

  /** What the user's config has at its top besides the root. */
  outsideRoot(): Entry[] {
    return this.top.children().filter((entry) => !ROOT_NAMES.includes(entry.name));
  }

  /** What an id names: a path from the top, or else from the root, or else from the root's `actor`. */
  find(id: string): Entry | undefined {
    const [first, ...rest] = keysOf(id);
    if (first === undefined) return undefined;
    if (ROOT_NAMES.includes(first)) return blockAt(this.root, rest);
    // The built-in names keep their meaning whatever else the application calls so.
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

/** What the config has at `keys`, over what Akka has there. */
export function blockAt(from: Entry, keys: readonly string[]): Entry | undefined {
  const [own, akkas] = [from.at(keys), akkaBlockAt([...from.path, ...keys])];
  return own && akkas ? own.orElse(akkas) : (own ?? akkas);
}

/** None, if the id is not a path. */
export function keysOf(id: string): readonly string[] {
  try {
    return parsePath(id);
  } catch (error) {
    if (error instanceof ConfigError) return [];
    throw error;
  }
}
