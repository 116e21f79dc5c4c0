/**
 * Finds the expressions by which a source file names a module for corecast. The same expressions serve other ends, as in
 * `createRequire(import.meta.url)`, so each is judged by where its value goes: directly, or through one variable.
 */
import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';

export interface Reference {
  readonly start: number;
  readonly end: number;
  /** The module that it names. */
  readonly file: string;
  /** What it evaluates to. */
  readonly type: 'URL' | 'href' | 'path';
}

/** A plain string in masked code. */
const TEXT = String.raw`\s*(?<text>['"\x60] *['"\x60])\s*`;
/** A function of Node's, under any name for its module. `(0, path_1.join)` is how tsc calls one. */
const call = (names: string): string => String.raw`(?:\(0, *)?(?:[\w$]+\.)*(?:${names})\)?\(`;
const OWN_URL = String.raw`(?:import\.meta\.url|${call('pathToFileURL')}__filename\)(?:\.href)?)`;

const FORMS = (
  [
    ['URL', String.raw`new\s+URL\(${TEXT},\s*${OWN_URL}\s*,?\s*\)`],
    ['href', String.raw`import\.meta\.resolve\(${TEXT}\)`],
    ['path', String.raw`require\.resolve\(${TEXT}\)`],
    ['path', String.raw`${call('join|resolve')}\s*(?:__dirname|import\.meta\.dirname),${TEXT},?\s*\)`],
    ['href', String.raw`import\.meta\.url\b`],
    ['path', String.raw`(?:import\.meta\.filename|__filename)\b`],
  ] as const
).map(([type, source]) => ({ type, pattern: new RegExp(String.raw`(?<![\w$.])${source}`, 'dg') }));

/** What may lie between an expression and its use, and still name the same module. */
const CONVERSIONS = new RegExp(String.raw`(?:(?:${call('fileURLToPath|pathToFileURL|String')}|new URL\()\s*)+$`);
const VARIABLE = /\b(?:const|let|var)\s+([\w$]+)\s*(?::[^=;]+)?=\s*$/;
const CALLEE = /([\w$]+)\)?\s*(?:<[^;]*>)?\(\s*$/;
const PROPERTY = /([\w$]+)\s*:\s*$/;
/** `static module`, as a field or a getter. */
const MODULE_MEMBER = /(?:(?:\bstatic\s+(?:\w+\s+)*|\.)module\s*(?::[^=;]+)?=|\bget module\(\)[^{]*\{\s*return)\s*$/;
/** The same, as compilers write it for older targets. */
const COMPILED_MODULE_MEMBER = /['"]module['"],\s*(?:\{[^{}]*value:\s*)?$/;

const CORECAST_USES = ['module', 'actorAt', 'pool', 'resource', 'tasks', 'setup'];
/** These need a real file. */
const FILE_USES = /^(Worker|SharedWorker|Piscina|filename|import|require|fork|\w*File(Sync)?|createReadStream)$/;
/** How far back the use of an expression is looked for. */
const CONTEXT_LENGTH = 300;

export const SCRIPT = /\.[cm]?([jt]sx?)$/;

/** @param onMissing gets each name that is given to corecast and is no path of a script, such as an alias */
export function findReferences(
  file: string,
  code: string,
  masked: string,
  onMissing?: (name: string) => void,
): Reference[] {
  const references: Reference[] = [];
  // A package that knows nothing of corecast can only have classes that travel.
  const isForeign = isInPackage(file) && !code.includes('corecast');
  for (const { type, pattern } of FORMS) {
    for (const match of masked.matchAll(pattern)) {
      const [start, end] = match.indices![0]!;
      if (references.some((outer) => outer.start <= start && end <= outer.end)) continue;
      const uses = usesOf(code, masked, start);
      const text = match.indices!.groups?.text;
      // The URL of a script is often passed on, as from a file of constants, so it counts unless a file is needed.
      const isPassedOn = type === 'URL' && !uses.some((use) => FILE_USES.test(use));
      const isForCorecast = uses.some((use) => CORECAST_USES.includes(use));
      if (isForeign ? !uses.includes('module') : !isPassedOn && !isForCorecast) continue;
      const name = text ? code.slice(text[0] + 1, text[1] - 1) : file;
      const named = text ? findScript(resolve(dirname(file), name)) : file;
      if (named !== undefined) references.push({ start, end, file: named, type });
      else if (isForCorecast) onMissing?.(name);
    }
  }
  return references;
}

export function isInPackage(file: string): boolean {
  return /[\\/]node_modules[\\/]/.test(file);
}

/** The names of the functions and properties that get the value of the expression at `start`. */
function usesOf(code: string, masked: string, start: number): string[] {
  const variable = VARIABLE.exec(textBefore(masked, start))?.[1];
  // A file's own `__filename` is judged where it is used, as CommonJS's is.
  if (variable === undefined || variable === '__filename') return [useAt(code, masked, start) ?? ''];
  const mentions = masked.matchAll(new RegExp(String.raw`(?<![\w$.])${variable.replaceAll('$', '\\$')}(?![\w$])`, 'g'));
  return Array.from(mentions, ({ index }) => useAt(code, masked, index) ?? variable);
}

function useAt(code: string, masked: string, start: number): string | undefined {
  const before = textBefore(masked, start);
  if (MODULE_MEMBER.test(before) || COMPILED_MODULE_MEMBER.test(textBefore(code, start))) return 'module';
  const callee = CALLEE.exec(before)?.[1];
  if (callee === undefined) return PROPERTY.exec(before)?.[1]?.replace(/^module$/, '');
  const imported = new RegExp(String.raw`\b(actorAt|resource)(?:\s+as\s+|:\s*)${callee.replaceAll('$', '\\$')}\s*[,}]`);
  return imported.exec(masked)?.[1] ?? callee;
}

function textBefore(text: string, index: number): string {
  return text.slice(Math.max(0, index - CONTEXT_LENGTH), index).replace(CONVERSIONS, '');
}

/** TypeScript names a file by what it compiles to, and `require.resolve` needs no extension. */
function findScript(path: string): string | undefined {
  const candidates = [path, path.replace(/js(x?)$/, 'ts$1'), path.replace(/js$/, 'tsx'), `${path}.js`, `${path}.ts`];
  return candidates.find((each) => SCRIPT.test(each) && statSync(each, { throwIfNoEntry: false })?.isFile());
}
