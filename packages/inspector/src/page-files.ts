import { readFile } from 'node:fs/promises';
import type { Content } from './server/http.js';

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/main.js', 'main.js', 'text/javascript'],
  ['/style.css', 'style.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

/** Returns the page's files by URL path. They are read once, so no request ever reaches the file system. */
export async function loadPageFiles(): Promise<ReadonlyMap<string, Content>> {
  const entries = FILES.map(async ([path, file, type]) => {
    const body = await readFile(new URL(`page/${file}`, import.meta.url), 'utf8');
    return [path, { type: `${type}; charset=utf-8`, body }] as const;
  });
  return new Map(await Promise.all(entries));
}
