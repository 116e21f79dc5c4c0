import { dirname, extname, isAbsolute, join, resolve } from 'node:path';
import type { Include } from './include-syntax.js';
import { Budget, enforce } from './limits.js';
import { parseHocon } from './parser.js';
import { parseProperties } from './properties.js';
import { readFile } from './read-file.js';
import type { Block, Definition, Place } from './syntax.js';

/** From the lowest priority to the highest. */
const EXTENSIONS = ['.properties', '.json', '.conf'];

/** Turns one document, and all that it includes, into syntax. */
export class Loader {
  readonly #input = new Budget('input');
  readonly #includes = new Budget('includes');
  /** The files being parsed, outermost first: the name of each, by its absolute path. */
  readonly #open = new Map<string, string>();

  /** Text has no directory of its own, so its includes are relative to the working directory. */
  loadText(text: string, root: Place): Block {
    this.#input.spend(Buffer.byteLength(text), root);
    return this.#parseHocon(normalize(text), root.origin.file, '.', root);
  }

  loadFile(file: string, root: Place): Block {
    const text = readFile(file, this.#input);
    if (text !== undefined) return this.#parseFile(text, file, root);
    const lookedFor = isAbsolute(file) ? '' : ` (looked for ${resolve(file)})`;
    throw root.error(`there is no such file${lookedFor}`, { file, line: 0, column: 0 });
  }

  #parseFile(text: string, file: string, place: Place): Block {
    if (extname(file) === '.properties') return parseProperties(normalize(text), file, place);
    const absolute = resolve(file);
    this.#open.set(absolute, file);
    const block = this.#parseHocon(normalize(text), file, dirname(file), place);
    this.#open.delete(absolute);
    return block;
  }

  #parseHocon(text: string, file: string, directory: string, place: Place): Block {
    return parseHocon(text, file, place, (include, at) => this.#include(include, directory, at));
  }

  #include({ name, required, adjacent, origin }: Include, directory: string, place: Place): Definition[] {
    const statement = { error: (problem: string) => place.error(problem, origin) };
    this.#includes.spend(1, statement);
    enforce('includeDepth', this.#open.size, statement);

    const load = (file: string): Block[] => {
      if (this.#open.has(resolve(file))) {
        throw statement.error(`the includes form a cycle: ${[...this.#open.values(), file].join(' → ')}`);
      }
      const text = readFile(file, this.#input, origin);
      return text === undefined ? [] : [this.#parseFile(text, file, place)];
    };

    const path = adjacent && !isAbsolute(name) ? join(directory, name) : name;
    // A name without a known extension stands for all three formats, or failing those for the file so named.
    const extensions = EXTENSIONS.includes(extname(path)) ? [] : EXTENSIONS;
    const completed = extensions.flatMap((extension) => load(path + extension));
    const blocks = completed.length > 0 ? completed : load(path);
    if (required && blocks.length === 0) {
      const alsoTried = extensions.length > 0 ? `, with or without ${extensions.join(', ')}` : '';
      throw statement.error(`the required file ${resolve(path)} does not exist${alsoTried}`);
    }
    return blocks.flatMap((block) => block.definitions);
  }
}

/** Makes a file read the same whichever system saved it. */
function normalize(text: string): string {
  return text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
}
