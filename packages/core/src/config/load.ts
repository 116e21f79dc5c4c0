import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Config, fromObject, parseFileOver, parseString } from '@corecast/hocon';
import { bundledWithoutPlugin } from '../base/bundled.js';
import { secondCopyProblem } from '../base/copies.js';
import { akkaBlockLines } from './akka.js';
import { markConfigClass } from './config-class.js';
import { ConfigTree } from './config-tree.js';
import { availableCores } from './cores.js';
import { checkNothingMisplaced, checkRootKeys } from './root-checks.js';
import { readSettings, type Settings } from './settings.js';
import { wholeNumber } from './values.js';
import { type Unwrapped, unwrap } from './wrapped-root.js';

/** A file's path or URL, a parsed config, or a plain object. */
export type ConfigSource = string | URL | Config | object;

export interface LoadOptions {
  /** Takes the place of the config's `cores`. */
  readonly cores?: number;
}

/** The build copies this file here from `configs/`. */
const REFERENCE_URL = new URL('./reference.conf', import.meta.url);

/**
 * Reads a config and checks corecast's own blocks, the built-in dispatchers and whatever a deployment names.
 * With no source it reads the file that CORECAST_CONFIG names, if that is set.
 */
export function loadSettings(source?: ConfigSource, options?: LoadOptions): Settings {
  return settingsFromTree(loadTree(source).tree, options);
}

/** Parses a config, and chooses its root. `onRead` is called with each key whose value is read from the tree. */
export function loadTree(
  source: ConfigSource | undefined,
  onRead?: (key: string) => void,
): Unwrapped & { tree: ConfigTree } {
  const reference = readReference();
  const unwrapped = unwrap(new ConfigTree(readSource(source), reference, onRead));
  return { ...unwrapped, tree: new ConfigTree(unwrapped.config, reference, onRead) };
}

export function settingsFromTree(tree: ConfigTree, { cores }: LoadOptions = {}): Settings {
  if (cores !== undefined && !(Number.isSafeInteger(cores) && cores >= 1)) {
    throw new RangeError(`cores must be a whole number of at least 1, not ${cores}`);
  }
  checkNothingMisplaced(tree);
  checkRootKeys(tree);
  const configured = wholeNumber(tree.root.child('cores'), { min: 1, or: { auto: undefined } });
  return readSettings(tree, { cores: cores ?? configured ?? availableCores(), cwd: process.cwd() });
}

markConfigClass();

function readSource(source: ConfigSource = process.env.CORECAST_CONFIG || {}): Config {
  if (source instanceof Config) return source;
  const problem = secondCopyProblem(source);
  if (problem !== undefined) throw new TypeError(`The config is a ${problem}`);
  if (typeof source !== 'string' && !(source instanceof URL)) return fromObject(source, 'config object');
  // A substitution may reach into the reference by any name of the root.
  const copy = (name: string, original: string) => `${name} = \${${original}}`;
  return parseFileOver(source, readReference([copy('akka', 'corecast'), ...akkaBlockLines(), copy('pekko', 'akka')]));
}

function readReference(extraLines: readonly string[] = []): Config {
  const lines = [readReferenceText(), ...extraLines];
  return parseString(lines.join('\n'), { name: fileURLToPath(REFERENCE_URL) });
}

function readReferenceText(): string {
  try {
    return readFileSync(REFERENCE_URL, 'utf8');
  } catch (cause) {
    throw (cause as NodeJS.ErrnoException).code === 'ENOENT' ? bundledWithoutPlugin({ cause }) : cause;
  }
}
