import type { Source } from './packet.js';

/** Up to this length a loop was measured to beat a call into Node. */
const LOOPED_CHARS = 32;
/** An argument list of each length for `fromCharCode`, which makes a flat string in one allocation. */
const CHAR_CODES = Array.from({ length: LOOPED_CHARS + 1 }, (_, length) => Array.from({ length }, () => 0));

/** V8 keeps a whole string alive for a slice of it, so windows are short, and a small message has none. */
const WINDOW_BYTES = 1024;
const WINDOWS_FROM_BYTES = 2 * WINDOW_BYTES;

/**
 * Makes strings of a message's bytes, which it must be given in order.
 *
 * Slicing a string is several times as fast as building one. So in a large message one call into Node reads a window of
 * bytes as Latin-1, whatever they hold, and the strings that lie within it are sliced out.
 */
export class StringReader {
  #windowsFrom = 0;
  #window = '';
  #windowStart = 0;
  #windowEnd = 0;

  begin(messageStart: number): void {
    this.#windowsFrom = messageStart + WINDOWS_FROM_BYTES;
    this.#windowEnd = 0;
  }

  latin1(source: Source, offset: number, length: number): string {
    if (offset + length > this.#windowEnd) {
      if (offset < this.#windowsFrom || length > WINDOW_BYTES / 2) return flatLatin1(source, offset, length);
      this.#moveWindow(source, offset);
    }
    const start = offset - this.#windowStart;
    return this.#window.substring(start, start + length);
  }

  #moveWindow({ bytes }: Source, offset: number): void {
    this.#windowStart = offset;
    this.#windowEnd = offset + WINDOW_BYTES;
    this.#window = bytes.toString('latin1', offset, this.#windowEnd);
  }

  utf16({ bytes, view }: Source, offset: number, length: number): string {
    if (length > LOOPED_CHARS) return bytes.toString('utf16le', offset, offset + length * 2);
    const codes = CHAR_CODES[length]!;
    for (let i = 0; i < length; i++) codes[i] = view.getUint16(offset + i * 2, true);
    return String.fromCharCode.apply(undefined, codes);
  }
}

function flatLatin1({ bytes, view }: Source, offset: number, length: number): string {
  if (length > LOOPED_CHARS) return bytes.toString('latin1', offset, offset + length);
  const codes = CHAR_CODES[length]!;
  for (let i = 0; i < length; i++) codes[i] = view.getUint8(offset + i);
  return String.fromCharCode.apply(undefined, codes);
}
