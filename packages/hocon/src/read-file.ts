import { isUtf8 } from 'node:buffer';
import { closeSync, openSync, readSync } from 'node:fs';
import { ConfigError, type Origin, shorten } from './config-error.js';
import type { Budget } from './limits.js';

const CHUNK_BYTES = 64 * 1024;
const REASONS: Record<string, string> = {
  EISDIR: 'it is a directory',
  EACCES: 'permission is denied',
  ELOOP: 'its symbolic links form a cycle',
  ENAMETOOLONG: 'its name is too long',
};

/** The text of a file, or undefined if there is no such file. If it cannot be read, the error points at `includedAt`. */
export function readFile(file: string, input: Budget, includedAt?: Origin): string | undefined {
  const error = (reason: string, cause?: unknown) =>
    includedAt
      ? new ConfigError(`cannot include ${shorten(file, 500)}: ${reason}`, { origin: includedAt, cause })
      : new ConfigError(`cannot read this file: ${reason}`, { origin: { file, line: 0, column: 0 }, cause });

  let bytes: Buffer;
  try {
    bytes = readBytes(file, (count) => input.spend(count, { error }));
  } catch (cause) {
    if (cause instanceof ConfigError) throw cause;
    const { code = '', message } = cause as NodeJS.ErrnoException;
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined;
    throw error(REASONS[code] ?? message, cause);
  }

  const text = new TextDecoder().decode(bytes);
  if (isUtf8(bytes)) return text;
  const lines = text.slice(0, text.indexOf('\uFFFD')).split('\n');
  const origin = { file, line: lines.length, column: lines.at(-1)!.length + 1 };
  throw new ConfigError('this is not UTF-8 text; save the file as UTF-8', { origin });
}

/** Reads in chunks, because a pipe has no size to check beforehand and may have no end. */
function readBytes(file: string, onChunk: (bytes: number) => void): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    const chunks: Buffer[] = [];
    for (let count = readSync(descriptor, buffer); count > 0; count = readSync(descriptor, buffer)) {
      onChunk(count);
      chunks.push(Buffer.from(buffer.subarray(0, count)));
    }
    return Buffer.concat(chunks);
  } finally {
    closeSync(descriptor);
  }
}
