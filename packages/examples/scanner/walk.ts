import { opendir, stat } from 'node:fs/promises';
import { sep } from 'node:path';
import type { Report } from './report.js';

type Kind = { isFile(): boolean; isDirectory(): boolean };

/**
 * Yields the files under `path`, holding one open directory for each level. It follows no link but `path` itself. Paths
 * are bytes, since a name need not be valid UTF-8.
 */
export async function* walk(path: Buffer, report: Report, signal?: AbortSignal, kind?: Kind): AsyncGenerator<Buffer> {
  try {
    kind ??= await stat(path);
    if (kind.isFile()) return yield path;
    if (!kind.isDirectory()) return report.skip();
    const separator = Buffer.from(path.toString().endsWith(sep) ? '' : sep);
    // Node's types lack this encoding, which makes each name a Buffer.
    for await (const entry of await opendir(path, { encoding: 'buffer' as BufferEncoding })) {
      if (signal?.aborted) return;
      yield* walk(Buffer.concat([path, separator, Buffer.from(entry.name)]), report, signal, entry);
    }
  } catch (error) {
    report.fail(path, error as Error);
  }
}
