import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type Config, ConfigError, parseFile, parseString } from '../src/index.js';

export type Files = Record<string, string | Uint8Array>;

/** Writes files into a directory that lasts as long as the test. */
export function directoryOf(files: Files): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'hocon-')));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
  return directory;
}

/** Parses `main` as the file main.conf, with `others` beside it. */
export function parseMain(main: string | Uint8Array, others: Files = {}): Config {
  return parseFile(join(directoryOf({ ...others, 'main.conf': main }), 'main.conf'));
}

export function jsonOf(text: string): unknown {
  return parseString(text).toJSON();
}

/** The `ConfigError` that an action, or the parsing of a text, ends in. Anything else fails the test. */
export function refusal(action: string | (() => unknown)): ConfigError {
  try {
    if (typeof action === 'string') parseString(action, { name: 'app.conf' });
    else action();
  } catch (error) {
    if (error instanceof ConfigError) return error;
    throw error;
  }
  throw new Error('expected a ConfigError, but the input was accepted');
}

export function lines(count: number, line: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');
}
