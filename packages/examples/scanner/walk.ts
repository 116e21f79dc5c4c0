import { opendir, stat } from 'node:fs/promises';
import { sep } from 'node:path';

/** Paths are bytes, since a name need not be valid UTF-8. */
export type Entry = { path: Buffer; isFile?: boolean; error?: Error };

type Kind = { isFile(): boolean; isDirectory(): boolean };

/** Yields what is under `path`, holding one open directory for each level. It follows no link but `path` itself. */
export async function* walk(path: Buffer, kind?: Kind): AsyncGenerator<Entry> {
  try {
    kind ??= await stat(path);
    if (!kind.isDirectory()) return yield { path, isFile: kind.isFile() };
    const separator = Buffer.from(path.toString().endsWith(sep) ? '' : sep);
    // Node's types lack this encoding, which makes each name a Buffer.
    for await (const entry of await opendir(path, { encoding: 'buffer' as BufferEncoding })) {
      yield* walk(Buffer.concat([path, separator, Buffer.from(entry.name)]), entry);
    }
  } catch (error) {
    yield { path, error: error as Error };
  }
}
