import { readFile } from 'node:fs/promises';

export interface Content {
  readonly type: string;
  readonly body: string;
}

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/main.js', 'main.js', 'text/javascript'],
  ['/style.css', 'style.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

/** By the path of their URL. They are read once, so no request ever names a file. */
export async function loadPageFiles(): Promise<ReadonlyMap<string, Content>> {
  const entries = FILES.map(async ([path, file, type]) => {
    const body = await readFile(new URL(`page/${file}`, import.meta.url), 'utf8');
    return [path, { type: `${type}; charset=utf-8`, body }] as const;
  });
  return new Map(await Promise.all(entries));
}
