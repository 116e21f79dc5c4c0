/** Checks a block's keys against those that reference.conf has for that kind of block. */
import { type ConfigError, formatPath } from '@corecast/hocon';
import type { JvmKeys } from './akka.js';
import type { Entry } from './entry.js';
import { printable } from './printable.js';
import { nearest } from './spelling.js';

/** The keys that one kind of block may hold. */
export interface Schema {
  /** The reference's block of this kind. */
  readonly defaults: Entry;
  readonly jvmKeys: JvmKeys;
  /** Keys that have no default. */
  readonly optional?: readonly string[];
}

/** Throws for the first key in `block`, at any depth, that the schema does not have. */
export function checkKeys(block: Entry, schema: Schema, section: readonly string[] = []): void {
  const { known, jvm } = keysIn(schema, section);
  for (const entry of at(block.written, section).children()) {
    if (!known.includes(entry.name) && !jvm.includes(entry.name)) throw unknownKey(entry, schema, section);
    if (at(schema.defaults, section).child(entry.name).isBlock) checkKeys(block, schema, [...section, entry.name]);
  }
}

export function keysIn(schema: Schema, section: readonly string[]): { known: string[]; jvm: readonly string[] } {
  const optional = section.length === 0 ? (schema.optional ?? []) : [];
  return {
    known: [...at(schema.defaults, section).childNames(), ...optional],
    jvm: schema.jvmKeys.get(section.join('.')) ?? [],
  };
}

/** The error for an entry that stands directly in `section` of its block and does not belong there. */
export function unknownKey(entry: Entry, schema: Schema, section: readonly string[]): ConfigError {
  const elsewhere = [...schema.defaults.descendants()].find(({ name }) => name === entry.name);
  if (elsewhere) {
    const blockKeys = entry.keys.slice(0, -1 - section.length);
    const place = formatPath([...blockKeys, ...elsewhere.path.slice(schema.defaults.path.length)]);
    return entry.error(`unknown key here; did you mean ${printable(place)}?`);
  }
  const { known, jvm } = keysIn(schema, section);
  const guess = nearest(entry.name, [...known, ...jvm]);
  return entry.error(`unknown key; ${guess ? `did you mean ${guess}?` : `expected one of ${known.join(', ')}`}`);
}

function at(block: Entry, section: readonly string[]): Entry {
  return section.reduce((entry, name) => entry.child(name), block);
}
