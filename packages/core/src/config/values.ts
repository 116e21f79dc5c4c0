/** Each reader returns an entry's value, or throws a `ConfigError` that says what was expected. */
import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ConfigError } from '@corecast/hocon';
import type { Backoff } from '../base/backoff.js';
import { MAX_TIMER_MS } from '../base/clock.js';
import type { Entry } from './entry.js';
import { quote } from './printable.js';
import { nearest } from './spelling.js';

export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

/** Words that a key accepts besides numbers, and what each stands for. */
type Words<T> = Readonly<Record<string, T>>;

interface Range<T> {
  readonly min?: number;
  readonly max?: number;
  readonly or?: Words<T>;
}

/** The value may be valid on the JVM, but asks for something that corecast does not have. */
export class UnavailableError extends ConfigError {}

export function text(entry: Entry, what: string): string {
  if (entry.peek() === undefined) throw entry.expected(what);
  return entry.read((config, keys) => config.getString(keys));
}

export function texts(entry: Entry, what: string): string[] {
  const list = entry.type === 'list' ? entry.read((config, keys) => config.getList(keys)) : undefined;
  if (!list?.every((item) => typeof item === 'string')) throw entry.expected(what);
  return list as string[];
}

/** The URL of a module that the entry names. A relative path starts at the directory of the entry's file. */
export function moduleUrl(entry: Entry, file: string, cwd: string): string {
  // A config that is not a file has a plain name for its origin, whose directory is ".".
  const directory = resolve(cwd, dirname(entry.origin?.file ?? '.'));
  return file.startsWith('file:') ? file : pathToFileURL(resolve(directory, file)).href;
}

export function flag(entry: Entry): boolean {
  return entry.read((config, keys) => config.getBoolean(keys));
}

export function wholeNumber<T = never>(entry: Entry, { min = -Infinity, max = Infinity, or }: Range<T>): number | T {
  const what = `a whole number${bounds(min, max, String)}`;
  return quantity(entry, what, or, number, (value) => Number.isSafeInteger(value) && value >= min && value <= max);
}

export function factor(entry: Entry): number {
  return quantity<never>(entry, 'a number, 0 or more', {}, number, (value) => value >= 0 && value < Infinity);
}

export function durationMs<T = never>(entry: Entry, { min = 1, or }: Omit<Range<T>, 'max'> = {}): number | T {
  const what = `a duration${bounds(min, MAX_TIMER_MS, (ms) => (ms === MAX_TIMER_MS ? '24 days' : `${ms}ms`))}`;
  const read = () => entry.read((config, keys) => config.getDuration(keys));
  return quantity(entry, what, or, read, (ms) => ms >= min && ms <= MAX_TIMER_MS);
}

export function bytes<T = never>(entry: Entry, { min = 0, max = Infinity, or }: Range<T>): number | T {
  const read = () => entry.read((config, keys) => config.getBytes(keys));
  return quantity(entry, `a size${bounds(min, max, formatBytes)}`, or, read, (size) => size >= min && size <= max);
}

export function readBackoff(block: Entry): Backoff {
  const [minEntry, maxEntry] = [block.child('min'), block.child('max')];
  const [min, max] = [durationMs(minEntry), durationMs(maxEntry)];
  if (min <= max) return { min, max };
  if (maxEntry.written.exists) throw maxEntry.expected(`at least min, ${min}ms`);
  throw minEntry.expected(`at most max, ${max}ms`);
}

/** The names that a key accepts. */
export interface Choices<T extends string> {
  readonly names: readonly T[];
  /** Other spellings, which error messages do not list. */
  readonly synonyms?: Words<T>;
  /** Names that Akka accepts and corecast has no counterpart for. JVM classes need not be listed. */
  readonly unavailable?: RegExp;
}

const JVM_CLASS = /^([a-z_]\w*\.)+[A-Z][\w$.]*$/;

export function oneOf<T extends string>(entry: Entry, { names, synonyms, unavailable }: Choices<T>): T {
  const value = text(entry, alternatives(names));
  const choice = names.find((name) => name === value) ?? lookUp(synonyms, value)?.meaning;
  if (choice !== undefined) return choice;
  if (JVM_CLASS.test(value) || unavailable?.test(value)) {
    const problem = JVM_CLASS.test(value) ? 'is a JVM class with no counterpart in corecast' : 'is not available';
    throw new UnavailableError(`${quote(value)} ${problem}; expected ${alternatives(names)}`, entry.location);
  }
  const guess = names.length > 1 && nearest(value, names);
  throw entry.error(`expected ${alternatives(names)}, found ${quote(value)}${guess ? `; did you mean ${guess}?` : ''}`);
}

/** HOCON's three ways to say no, which is also how `false` in a plain object arrives. */
export function off<T>(meaning: T): Words<T> {
  return { off: meaning, false: meaning, no: meaning };
}

export function on<T>(meaning: T): Words<T> {
  return { on: meaning, true: meaning, yes: meaning };
}

const UNLISTED_WORDS = ['false', 'no', 'true', 'yes'];

function quantity<T>(
  entry: Entry,
  what: string,
  words: Words<T> | undefined,
  read: (entry: Entry) => number,
  isValid: (value: number) => boolean,
): number | T {
  const expectation = alternatives([what, ...Object.keys(words ?? {}).filter((w) => !UNLISTED_WORDS.includes(w))]);
  const written = text(entry, expectation);
  const word = lookUp(words, written.toLowerCase());
  if (word) return word.meaning;
  // With a digit in it, the value was meant as a quantity, and `read` knows best what is wrong with its unit.
  const value = /\d/.test(written) ? read(entry) : Number.NaN;
  if (!isValid(value)) throw entry.expected(expectation);
  return value;
}

function number(entry: Entry): number {
  return entry.read((config, keys) => config.getNumber(keys));
}

function lookUp<T>(words: Words<T> | undefined, word: string): { meaning: T } | undefined {
  return words && Object.hasOwn(words, word) ? { meaning: words[word] as T } : undefined;
}

function alternatives(names: readonly string[]): string {
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} or ${names.at(-1)}` : names.join('');
}

function bounds(min: number, max: number, format: (bound: number) => string): string {
  if (min === -Infinity) return max === Infinity ? '' : ` up to ${format(max)}`;
  return max === Infinity ? ` of at least ${format(min)}` : ` from ${format(min)} to ${format(max)}`;
}

export function formatBytes(size: number): string {
  return size >= GiB ? `${size / GiB}GiB` : size >= MiB ? `${size / MiB}MiB` : `${size / KiB}KiB`;
}
