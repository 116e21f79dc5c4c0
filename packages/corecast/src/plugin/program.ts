import { createHash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { BUNDLE_URL } from '@corecast/core/internal';
import MagicString from 'magic-string';
import type { TransformResult, UnpluginOptions } from 'unplugin';
import { pinClassNames } from './class-names.js';
import { mask } from './mask.js';
import { findReferences, isInPackage, type Reference, SCRIPT } from './references.js';
import { installedPackages, runtimeFiles } from './runtime-files.js';
import {
  DIST,
  LIST,
  listStandIn,
  OWN_FILE,
  ownFile,
  SUBPATHS,
  specifierOf,
  subpathFile,
  subpathStandIn,
} from './stand-ins.js';

const MAY_NAME_A_MODULE = /import\.meta|__filename|__dirname|require\.resolve/;

export interface Target {
  /** The project's folder. */
  readonly root: string;
  /** The options that tell this build from others that write to the same folder. */
  readonly identity: unknown;
  /** An expression that gives the path or URL of a file or folder of the output. */
  readonly location: string;
  /** Whether the bundler itself keeps the names of classes. */
  readonly keepsNames?: boolean;
}

/** What the plugin knows of the program that is being bundled, whichever the bundler. */
export class Program {
  #target!: Target;
  /** By source file, the modules that it names. It outlasts a build, since a rebuild transforms only what has changed. */
  readonly #named = new Map<string, string[]>();
  #modules: string[] = [];
  #subpaths: string[] = [];
  #entries: string[] = [];

  /** Must be called before any hook. */
  configure(target: Target): void {
    this.#target = { ...target, root: realpathSync(target.root) };
  }

  /** The name of the output's folder for corecast's files. */
  get folder(): string {
    const { root, identity } = this.#target;
    const portable = JSON.stringify(identity).replaceAll(JSON.stringify(root).slice(1, -1), '');
    return `corecast-${createHash('sha256').update(portable).digest('hex').slice(0, 8)}`;
  }

  /** The files of the module list, as of the last `update`. */
  get modules(): readonly string[] {
    return this.#modules;
  }

  /** Whether corecast is in the bundle, as of the last `update`. */
  get hasCorecast(): boolean {
    return this.#subpaths.length > 0;
  }

  /** @param beforeList is awaited before the module list is written */
  hooks<Context>(beforeList?: (context: Context) => Promise<void>): UnpluginOptions {
    const program = this;
    return {
      name: 'corecast',
      // Compilers and bundlers rewrite `import.meta.url` and `new URL` in their own ways.
      enforce: 'pre',
      transform: {
        filter: { id: SCRIPT },
        handler(code, id) {
          return program.#transform(code, id, (message) => this.warn(message));
        },
      },
      load: {
        filter: { id: OWN_FILE },
        async handler(id) {
          const file = ownFile(id);
          if (file !== LIST) return file && subpathStandIn(file);
          await beforeList?.(this as Context);
          return program.#list();
        },
      },
    };
  }

  /** The modules that a source file names. They may be in no bundle until the list imports them. */
  namedBy(file: string): readonly string[] {
    return this.#named.get(file) ?? [];
  }

  /** Empties the module list, since the last build's may name a file that is gone. */
  clear(): void {
    this.update([], []);
  }

  /** Takes the files that are in the bundle so far, and says whether the module list has changed. */
  update(files: readonly string[], entries: readonly string[]): boolean {
    const before = String([this.#modules, this.#subpaths]);
    const own = files.map(ownFile);
    this.#modules = [...new Set(files.flatMap((file) => this.namedBy(file)))].sort();
    this.#subpaths = SUBPATHS.filter((name) => own.includes(subpathFile(name)));
    this.#entries = [...entries];
    return String([this.#modules, this.#subpaths]) !== before;
  }

  /** Throws if modules have been given URLs that corecast could not import. */
  checkNotExternal(): void {
    if (this.hasCorecast || !this.#modules.some((file) => /['"]corecast['"/]/.test(readFileSync(file, 'utf8')))) return;
    throw new Error('corecast/plugin needs corecast in the bundle. Take it out of the externals, or drop the plugin');
  }

  /**
   * Gives the text of each file to add, by its path in the output.
   * @param threadBundle the path of the thread bundle in the output
   */
  files(threadBundle: string): [path: string, text: string][] {
    const { folder } = this;
    const files = runtimeFiles(specifierOf(threadBundle, folder), this.#subpaths);
    return Array.from(files, ([path, text]) => [`${folder}/${path}`, text]);
  }

  #transform(code: string, id: string, warn: (message: string) => void): TransformResult {
    this.#named.delete(id);
    if (!isAbsolute(id) || id.startsWith(DIST + sep) || ownFile(id) !== undefined) return undefined;
    const mayNeedNames = !isInPackage(id) || code.includes('corecast');
    if (!MAY_NAME_A_MODULE.test(code) && (this.#target.keepsNames || !mayNeedNames)) return undefined;
    const [masked, output] = [mask(code), new MagicString(code)];
    const references = findReferences(id, code, masked, (name) =>
      warn(
        `${basename(id)} names the module '${name}', which will not be in the bundle. Give a source file's relative ` +
          "path, as in new URL('./jobs.js', import.meta.url). For a package, re-export it from such a file",
      ),
    );
    for (const reference of references) output.update(reference.start, reference.end, this.#expressionFor(reference));
    this.#named.set(
      id,
      references.map(({ file }) => realPath(file)),
    );
    if (!this.#target.keepsNames && (mayNeedNames || references.length > 0)) pinClassNames(masked, output);
    if (!output.hasChanged()) return undefined;
    return {
      code: output.toString(),
      map: output.generateMap({ source: id, hires: 'boundary', includeContent: true }),
    };
  }

  #expressionFor({ file, type }: Reference): string {
    const href = JSON.stringify(this.#urlOf(realPath(file)));
    if (type === 'path') return `process.getBuiltinModule('node:url').fileURLToPath(${href})`;
    return type === 'URL' ? `new URL(${href})` : href;
  }

  #urlOf(file: string): string {
    const segments = relative(this.#target.root, file).split(sep);
    const path = segments.map((segment) => (segment === '..' ? '__' : segment)).join('/');
    // Encoded as Node does it, so that the URL is the same when it has been a path meanwhile.
    return BUNDLE_URL + pathToFileURL(`/${path}`, { windows: false }).pathname.slice(1);
  }

  #list(): string {
    const imports = new Map([
      ...this.#modules.map((file) => [this.#urlOf(file), this.#importOf(file)] as const),
      ...installedPackages(this.#subpaths).map((name) => [name, importExpression(name)] as const),
    ]);
    return listStandIn({ folder: this.folder, location: this.#target.location, subpaths: this.#subpaths, imports });
  }

  #importOf(file: string): string {
    const startsSystem =
      this.#entries.includes(file) && /\bActorSystem\.start\(/.test(mask(readFileSync(file, 'utf8')));
    if (!startsSystem) return importExpression(specifierOf(file, DIST));
    const problem =
      `${basename(file)} is the entry file, and each thread that loaded it would run the program again. ` +
      'Move what threads need to a file of its own, and export it from there';
    return `Promise.reject(new Error(${JSON.stringify(problem)}))`;
  }
}

/** The comment keeps webpack from making a file for each module. A module still runs only when it is imported. */
function importExpression(specifier: string): string {
  return `import(/* webpackMode: "eager" */ ${JSON.stringify(specifier)})`;
}

/** Another plugin's module may have a path and no file. */
function realPath(file: string): string {
  return existsSync(file) ? realpathSync(file) : file;
}
