import { basename, isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Actor } from '../api/actor.js';
import { BUNDLE_URL, USE_PLUGIN } from '../base/bundled.js';
import { plainUrl } from '../base/module-url.js';
import type { ModuleLoader } from '../protocol/module-loader.js';
import { displayPath, importModule } from './import-module.js';
import { checkNotMovedByWebpack } from './webpack-check.js';

type Class = abstract new (...args: never[]) => object;
type Exports = Record<string, unknown>;

const TEST_FILE = /\.(test|spec)\.[cm]?[jt]sx?$/;
/** The names that Node gives a program from `--eval`, standard input or the REPL. */
const NO_FILE = /(^|\/)(\[|%5B)(eval\d*|stdin)(\]|%5D)$/;
/** An anonymous default export has the name that its compiler made up, which differs between vitest and a worker. */
const GENERATED_NAME = /^(\w*_)?default\d*_*$/;
const IF_BUNDLED = `If the program is bundled, ${USE_PLUGIN}`;

/**
 * Finds classes and other exports by importing their modules. A key has one of these forms:
 * - `module <url> <file name>`, for all of a module's functions
 * - `export <url> <export name>`
 * - `class <url> <names>`, for a class that is exported under any name. The names are its own and those of its actor
 *   superclasses, joined by `<`, since a decorator gives the same name to every subclass that it makes.
 * - `decorated <url> <names>`, for a subclass that a decorator has put in place of the class that declares `module`.
 *   The names go from the subclass up to that class.
 */
export class ImportLoader implements ModuleLoader {
  readonly entryUrl: string | undefined;
  readonly #onLoading: (change: 1 | -1) => void;
  readonly #keysByClass = new Map<Class, string>();
  readonly #classesByKey = new Map<string, Class>();
  readonly #loaded = new Map<string, unknown>();
  readonly #loading = new Map<string, Promise<unknown>>();

  constructor(entryUrl: string | undefined, onLoading: (change: 1 | -1) => void = () => {}) {
    this.entryUrl = entryUrl;
    this.#onLoading = onLoading;
  }

  classKey(type: Class): string {
    let key = this.#keysByClass.get(type);
    if (key === undefined) {
      const what = type.name || 'An anonymous class';
      const found = findDeclarer(type);
      if (found === undefined) throw noModuleError(what);
      const url = this.urlOf(found.declarer.module, what);
      checkNotMovedByWebpack(found.declarer, url);
      key = found.declarer === type ? `class ${url} ${namesOf(type)}` : `decorated ${url} ${found.names}`;
      this.#keysByClass.set(type, key);
      this.#classesByKey.set(key, type);
    }
    return key;
  }

  exportKey(module: string, exportName: string): string {
    return `export ${this.urlOf(module, exportName)} ${exportName}`;
  }

  moduleKey(module: unknown): string {
    const url = this.urlOf(module, 'a function pool');
    return `module ${url} ${basename(displayPath(url))}`;
  }

  nameOf(key: string): string {
    const { kind, name } = parseKey(key);
    if (kind === 'export' || kind === 'module') return name;
    return kind === 'decorated' ? name.split('<').at(-1)! : (name.split('<').find(Boolean) ?? '');
  }

  loaded(key: string): unknown {
    return this.#loaded.get(key);
  }

  /** Under a test runner a module exists twice, and the program expects the class that it knows. */
  known(key: string): unknown {
    return this.#classesByKey.get(key) ?? this.#loaded.get(key);
  }

  load(key: string): Promise<unknown> {
    let loading = this.#loading.get(key);
    if (loading === undefined) {
      loading = this.#import(key);
      this.#loading.set(key, loading);
      loading.catch(() => this.#loading.delete(key));
    }
    return loading;
  }

  async loadModule(url: string): Promise<Exports> {
    this.#onLoading(1);
    const importing = url.startsWith(BUNDLE_URL) ? importFromBundle(url) : importModule(url);
    return exportsOf(await importing.finally(() => this.#onLoading(-1)));
  }

  async #import(key: string): Promise<unknown> {
    const { kind, url, name } = parseKey(key);
    const exports = await this.loadModule(url);
    const found = FINDERS[kind](exports, name, url);
    this.#loaded.set(key, found);
    return found;
  }

  urlOf(module: unknown, what: string): string {
    const text = module instanceof URL ? module.href : module;
    const advice = 'Move it to a file of its own, and export it from there';
    const entryFileError = (file: string): Error =>
      new Error(
        `${what} is in the entry file, ${basename(file)}, and each thread that loaded it would run the program again. ${advice}. ${IF_BUNDLED}`,
      );
    if (typeof text === 'string' && NO_FILE.test(text)) throw entryFileError(text);
    const url = typeof text === 'string' ? toUrl(text) : undefined;
    if (url === undefined) {
      throw new Error(
        `The module of ${what} must be a URL or an absolute path, such as import.meta.url, not ${String(module)}` +
          (module === undefined ? `. ${IF_BUNDLED}` : ''),
      );
    }
    if (url === this.entryUrl) throw entryFileError(displayPath(url));
    if (TEST_FILE.test(url)) {
      throw new Error(
        `${what} is in a test file, ${basename(displayPath(url))}, which no other thread can load. ${advice}, or use corecast/testkit`,
      );
    }
    return url;
  }
}

const FINDERS = { class: findClass, decorated: findDecorated, export: findExport, module: findFunctions };

async function importFromBundle(url: string): Promise<Exports> {
  const { importBundled } = await import('./bundle-entry.js');
  return importBundled(url);
}

function parseKey(key: string): { kind: keyof typeof FINDERS; url: string; name: string } {
  const [, kind, url, name] = /^(\w+) (\S+) (.*)$/s.exec(key)!;
  return { kind: kind as keyof typeof FINDERS, url: url!, name: name! };
}

function toUrl(module: string): string | undefined {
  if (isAbsolute(module)) return pathToFileURL(module).href;
  return URL.canParse(module) ? plainUrl(new URL(module).href).replaceAll(' ', '%20') : undefined;
}

/** A CommonJS module's exports are its default export, and if it was compiled from ESM they hold the real default. */
function exportsOf(namespace: Exports): Exports {
  const { 'module.exports': _, ...named } = namespace;
  const commonJs = Object(namespace.default) as Exports;
  return commonJs.__esModule ? { ...named, ...commonJs } : { ...commonJs, ...named };
}

function namesOf(type: Class): string {
  const parent: Class = Object.getPrototypeOf(type);
  return parent.prototype instanceof Actor ? `${type.name}<${namesOf(parent)}` : type.name;
}

function findClass(exports: Exports, names: string, url: string): unknown {
  const isLoadable = (each: unknown): each is Class & { module: unknown } =>
    typeof each === 'function' && Object.hasOwn(each, 'module');
  const [name = ''] = names.split('<');
  const classes = [...new Set(Object.values(exports))].filter(isLoadable);
  const exact = classes.filter((each) => namesOf(each) === names);
  // Compilers differ in what they call an ancestor that has no name.
  const sameName = exact.length > 0 ? exact : classes.filter((each) => each.name === name);
  const declaredHere = sameName.filter((each) => toUrl(String(each.module)) === url);
  const found = declaredHere.length > 0 ? declaredHere : sameName;
  if (found.length === 1) return found[0];
  if (found.length === 0 && GENERATED_NAME.test(name) && isLoadable(exports.default)) return exports.default;
  if (found.length > 1)
    throw new Error(`${displayPath(url)} exports ${found.length} classes named "${name}". Give each its own name`);
  throw new Error(
    `${name || 'The anonymous class'} is not exported from ${displayPath(url)}. Export it, so that other threads can find it. ${IF_BUNDLED}`,
  );
}

/** The nearest class with a `module` of its own, and the names of the classes that lead up to it. */
function findDeclarer(type: Class): { declarer: Class & { module?: unknown }; names: string } | undefined {
  const classes = new Set([type]);
  for (let level = type.prototype; level != null; level = Object.getPrototypeOf(level)) {
    if (Object.hasOwn(level, 'constructor')) classes.add(level.constructor);
  }
  const names: string[] = [];
  for (const each of classes) {
    const declares = Object.hasOwn(each, 'module');
    // Compilers differ in what they call an anonymous class.
    names.push(!declares && each.name.startsWith('_') ? '' : each.name);
    if (declares) return { declarer: each, names: names.join('<') };
  }
  return undefined;
}

/**
 * An inherited `module` counts only if that module exports the subclass in place of the class that declares it.
 * Otherwise any file could have made the subclass, and another class of the same name might be taken for it.
 */
function findDecorated(exports: Exports, names: string, url: string): unknown {
  const classes = [...new Set(Object.values(exports))].filter((each): each is Class => typeof each === 'function');
  const found = classes.filter((each) => findDeclarer(each)?.names === names);
  if (found.length === 1 && !classes.includes(findDeclarer(found[0]!)!.declarer)) return found[0];
  const [name, ...ancestors] = names.split('<');
  throw noModuleError(
    name || `An anonymous subclass of ${ancestors.at(-1)} in ${displayPath(url)}`,
    found.length === 1 ? `. Or, if a decorator has made it, export it in place of ${ancestors.at(-1)}` : '',
  );
}

function noModuleError(what: string, moreAdvice = ''): Error {
  return new Error(
    `${what} has no \`module\` of its own, so no other thread can load it. ` +
      `Add \`static module = import.meta.url\` to it (in CommonJS, \`static module = __filename\`)${moreAdvice}`,
  );
}

function findExport(exports: Exports, name: string, url: string): unknown {
  if (Object.hasOwn(exports, name)) return exports[name];
  throw new Error(
    `${displayPath(url)} has no export named ${name}; it exports ${Object.keys(exports).join(', ') || 'nothing'}`,
  );
}

function findFunctions(exports: Exports, _: string, url: string): unknown {
  if (Object.values(exports).some((each) => typeof each === 'function')) return { exposed: exports };
  throw new Error(`${displayPath(url)} exports no function`);
}
