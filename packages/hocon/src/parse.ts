// Every entry point takes the same two steps: read the input as syntax, then resolve it.
import { fileURLToPath } from 'node:url';
import { type Config, fromData, toData } from './config.js';
import { ConfigError, type Origin } from './config-error.js';
import { Loader } from './loader.js';
import { readPlainObject } from './plain-object.js';
import { resolve } from './resolve.js';
import { type Block, Place } from './syntax.js';

/** Parses and resolves HOCON text. `name` stands for the file in origins and errors. */
export function parseString(text: string, { name = '<string>' }: { name?: string } = {}): Config {
  if (typeof text !== 'string') throw new TypeError('parseString takes a string; to read a file, use parseFile');
  return build({ file: name, line: 1, column: 1 }, (root) => new Loader().loadText(text, root));
}

/** Parses and resolves a UTF-8 file: Java properties if its name ends in `.properties`, otherwise HOCON or JSON. */
export function parseFile(path: string | URL): Config {
  return buildFile(path);
}

/**
 * Like `parseFile`, but substitutions and `+=` see the file merged over `fallback`.
 * The result holds only the file's own keys.
 */
export function parseFileOver(path: string | URL, fallback: Config): Config {
  return buildFile(path, fallback);
}

/**
 * Reads a plain object, skipping undefined values. Keys are path expressions at every level, except that a key which
 * starts with `/` or is no valid path is taken literally.
 */
export function fromObject(object: object, name: string): Config {
  return build({ file: name, line: 0, column: 0 }, (root) => readPlainObject(object, root));
}

function buildFile(path: string | URL, fallback?: Config): Config {
  const file = toFilePath(path);
  return build({ file, line: 1, column: 1 }, (root) => new Loader().loadFile(file, root), fallback);
}

function build(origin: Origin, read: (root: Place) => Block, fallback?: Config): Config {
  const place = Place.root(origin);
  const root = resolve(read(place), place, fallback && toData(fallback).root);
  return fromData({ root, sources: [{ root, prefix: [] }] });
}

/** A URL may come as a string, as `import.meta.resolve` gives it. */
function toFilePath(path: string | URL): string {
  if (typeof path === 'string' && !/^[a-z]{2,}:\/\//i.test(path)) return path;
  try {
    return fileURLToPath(path);
  } catch (cause) {
    const origin = { file: String(path), line: 0, column: 0 };
    throw new ConfigError('only a local file can be read; give its path or its file: URL', { origin, cause });
  }
}
