import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';

export const dist = fileURLToPath(new URL('dist', import.meta.url));

/** The names of the files that a program can import. */
export const SUBPATHS = readdirSync(new URL('src', import.meta.url))
  .filter((file) => file.endsWith('.ts') && !['cli.ts', 'internal.ts'].includes(file))
  .map((file) => basename(file, '.ts'));
