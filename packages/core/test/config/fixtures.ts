import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSettings } from '@corecast/core/config';
import { parseString } from '@corecast/hocon';
import { afterAll } from 'vitest';

export const parse = (text: string) => parseString(text, { name: 'app.conf' });
export const load = (text: string, cores = 8) => loadSettings(parse(text), { cores });

export const directory = mkdtempSync(join(tmpdir(), 'corecast-settings-'));
afterAll(() => rmSync(directory, { recursive: true }));

export function file(name: string, text: string): string {
  const path = join(directory, name);
  writeFileSync(path, text);
  return path;
}
