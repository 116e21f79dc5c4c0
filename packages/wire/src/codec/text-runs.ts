/**
 * A call into Node costs as much as copying dozens of characters in JavaScript, and most strings are shorter than that.
 * So a large message joins its short strings into runs. One call writes or reads a whole run, and the reader slices it.
 *
 * The writer reserves a run's slot when it meets the first string, and fills it once no more fit. The reader thus finds
 * each run before its strings. Latin-1 and other strings have separate runs, so that neither is widened.
 */

/** V8 keeps a whole string alive for a slice of it, so runs are short. Longer ones were measured to gain little. */
export const RUN_BYTES = 1024;
export const RUN_SLOT_BYTES = 2 + RUN_BYTES;

type Encoding = 'latin1' | 'utf16le';

const NO_SLOT = -1;

export class RunWriter {
  readonly #encoding: Encoding;
  #slot = NO_SLOT;
  #text = '';
  #room = 0;

  constructor(encoding: Encoding) {
    this.#encoding = encoding;
  }

  fits(byteLength: number): boolean {
    return byteLength <= this.#room;
  }

  add(text: string, byteLength: number): void {
    this.#text += text;
    this.#room -= byteLength;
  }

  /** Ends the current run, and starts one in the slot at this offset. */
  open(bytes: Buffer, slot: number): void {
    this.close(bytes);
    this.#slot = slot;
    this.#room = RUN_BYTES;
  }

  close(bytes: Buffer): void {
    if (this.#slot === NO_SLOT) return;
    bytes.writeUInt16LE(bytes.write(this.#text, this.#slot + 2, RUN_BYTES, this.#encoding), this.#slot);
    this.discard();
  }

  discard(): void {
    this.#slot = NO_SLOT;
    this.#text = '';
    this.#room = 0;
  }
}

export class RunReader {
  readonly #encoding: Encoding;
  #text = '';
  #position = 0;

  constructor(encoding: Encoding) {
    this.#encoding = encoding;
  }

  open(bytes: Buffer, slot: number): void {
    this.#text = bytes.toString(this.#encoding, slot + 2, slot + 2 + bytes.readUInt16LE(slot));
    this.#position = 0;
  }

  next(length: number): string {
    const start = this.#position;
    this.#position = start + length;
    return this.#text.substring(start, start + length);
  }
}
