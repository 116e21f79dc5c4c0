/**
 * Frames to and from one other member, in order and at most once.
 *
 * NATS drops what it cannot deliver at once: while a client reconnects, or when one falls behind. A lost stop or item of
 * a stream would not show as a timeout, but as a wrong result. So batches are numbered, a member reads only the next in
 * line, and the sender keeps each until it is confirmed. That also keeps a flood within what the server will buffer.
 */
import type { Cancel, Clock } from '@corecast/core/remote';
import { type Batch, headBytes, writeHead } from './batch.js';

/** A batch is sent at the end of the present task, or at this size. A guess. */
const BATCH_BYTES = 64 * 1024;
/** Unconfirmed. The server gives up on a client at 64 MiB, which several members may be filling at once. */
const WINDOW_BYTES = 2 * 1024 * 1024;
/** How long a confirmation waits for a batch to go with. */
const CONFIRM_MS = 10;
/** Far above a round trip. Only one batch is sent again at first, so being early costs little. */
const RESEND_MS = 250;
/** Above the highest `max-message-size`. */
const MAX_FRAME_BYTES = 257 * 1024 * 1024;

export interface Line {
  readonly clock: Clock;
  readonly ownId: string;
  readonly view: number;
  readonly maxPayload: number;
  publish(recipient: string, batch: Uint8Array): void;
}

interface Kept {
  readonly bytes: Buffer;
  readonly continues: boolean;
}

export class Link {
  /** Written and not confirmed. */
  backlogBytes = 0;
  readonly #line: Line;
  readonly #recipient: string;
  readonly #read: (frames: Buffer) => void;
  readonly #headBytes: number;
  readonly #open: Buffer;
  #openLength: number;
  #sealDue = false;
  /** By number, from `#confirmed + 1` to `#sealed`. */
  readonly #kept = new Map<number, Kept>();
  #sealed = 0;
  #sent = 0;
  #confirmed = 0;
  #inFlightBytes = 0;
  #waiters: { readonly number: number; readonly resolve: () => void }[] = [];
  #cancelResend: Cancel | undefined;
  /** Whether it has sent one batch again, and waits to hear of it before it sends more. */
  #probing = false;
  #received = 0;
  #bytesToConfirm = 0;
  #cancelConfirm: Cancel | undefined;
  #parts: Buffer[] = [];
  #partsBytes = 0;
  #closed = false;

  /** @param read gets whole frames */
  constructor(line: Line, recipient: string, read: (frames: Buffer) => void) {
    this.#line = line;
    this.#recipient = recipient;
    this.#read = read;
    this.#openLength = this.#headBytes = headBytes(line.ownId);
    this.#open = Buffer.allocUnsafeSlow(Math.min(BATCH_BYTES, line.maxPayload));
  }

  write(frame: Buffer, length: number): void {
    if (this.#closed) return;
    const open = this.#open;
    if (this.#openLength + length > open.length) this.#seal(false);
    for (let offset = 0; offset < length; ) {
      if (offset > 0) this.#seal(true);
      const copied = copy(
        frame,
        offset,
        Math.min(length - offset, open.length - this.#openLength),
        open,
        this.#openLength,
      );
      offset += copied;
      this.#openLength += copied;
    }
    if (this.#sealDue) return;
    this.#sealDue = true;
    queueMicrotask(this.#sealSoon);
  }

  /** Resolves once the other member has read all that has been written so far, or the link has closed. */
  delivered(): Promise<void> {
    this.#seal(false);
    if (this.#closed || this.#confirmed === this.#sealed) return Promise.resolve();
    return new Promise((resolve) => this.#waiters.push({ number: this.#sealed, resolve }));
  }

  /** @throws if the batch cannot be from the other end of this link */
  receive({ number, confirms, continues, body }: Batch): void {
    if (this.#closed) return;
    if (confirms > this.#sealed) throw new Error('it confirms what was never sent');
    if (confirms > this.#confirmed) this.#release(confirms);
    if (number === 0) return;
    const next = number === this.#received + 1;
    if (next) this.#received = number;
    // One that is out of line shows that the sender has not heard how far this end has got.
    this.#bytesToConfirm += body.length + 1;
    if (this.#bytesToConfirm >= WINDOW_BYTES / 4) this.confirm();
    else this.#cancelConfirm ??= this.#line.clock.after(CONFIRM_MS, this.#confirmSoon);
    if (next) this.#assemble(body, continues);
  }

  confirm(): void {
    if (this.#bytesToConfirm > 0) this.#publish(0, { bytes: Buffer.allocUnsafe(this.#headBytes), continues: false });
  }

  close(): void {
    this.#closed = true;
    this.#bytesToConfirm = this.backlogBytes = 0;
    this.#kept.clear();
    this.#cancelResend?.();
    this.#cancelConfirm?.();
    for (const { resolve } of this.#waiters.splice(0)) resolve();
  }

  readonly #sealSoon = (): void => {
    this.#sealDue = false;
    this.#seal(false);
  };

  readonly #confirmSoon = (): void => {
    this.#cancelConfirm = undefined;
    this.confirm();
  };

  #seal(continues: boolean): void {
    if (this.#openLength === this.#headBytes || this.#closed) return;
    const bytes = Buffer.allocUnsafe(this.#openLength);
    copy(this.#open, 0, bytes.length, bytes, 0);
    this.#openLength = this.#headBytes;
    this.#kept.set(++this.#sealed, { bytes, continues });
    this.backlogBytes += bytes.length;
    this.#sendWindow();
  }

  #sendWindow(): void {
    while (this.#sent < this.#sealed && this.#inFlightBytes < WINDOW_BYTES && !this.#probing) this.#sendNext();
    if (this.#cancelResend === undefined && this.#confirmed < this.#sealed) this.#resendUnlessPast(this.#confirmed);
  }

  #sendNext(): void {
    const batch = this.#kept.get(++this.#sent)!;
    this.#inFlightBytes += batch.bytes.length;
    this.#publish(this.#sent, batch);
  }

  #resendUnlessPast(confirmed: number): void {
    this.#cancelResend = this.#line.clock.after(RESEND_MS, () => {
      this.#cancelResend = undefined;
      if (this.#confirmed === confirmed) {
        this.#sent = confirmed;
        this.#inFlightBytes = 0;
        this.#probing = true;
        this.#sendNext();
      }
      this.#sendWindow();
    });
  }

  #release(confirms: number): void {
    while (this.#confirmed < confirms) {
      const { length } = this.#kept.get(++this.#confirmed)!.bytes;
      this.#kept.delete(this.#confirmed);
      this.backlogBytes -= length;
      if (this.#confirmed <= this.#sent) this.#inFlightBytes -= length;
    }
    this.#sent = Math.max(this.#sent, confirms);
    this.#probing = false;
    while (this.#waiters.length > 0 && this.#waiters[0]!.number <= confirms) this.#waiters.shift()!.resolve();
    this.#sendWindow();
  }

  #publish(number: number, { bytes, continues }: Kept): void {
    const { ownId: sender, view } = this.#line;
    writeHead(bytes, { sender, number, confirms: this.#received, view, continues });
    this.#bytesToConfirm = 0;
    this.#line.publish(this.#recipient, bytes);
  }

  #assemble(body: Buffer, continues: boolean): void {
    if (!continues && this.#partsBytes === 0) {
      this.#read(body);
      return;
    }
    this.#partsBytes += body.length;
    const fits = this.#partsBytes <= MAX_FRAME_BYTES;
    if (fits) this.#parts.push(body);
    if (continues) return;
    const parts = this.#parts.splice(0);
    this.#partsBytes = 0;
    if (!fits) throw new Error('a frame is too large');
    this.#read(Buffer.concat(parts));
  }
}

/** Up to about this length a loop is cheaper than the call into Node. A guess. */
const LOOPED_BYTES = 64;

function copy(from: Buffer, offset: number, length: number, to: Buffer, at: number): number {
  if (length > LOOPED_BYTES) return from.copy(to, at, offset, offset + length);
  for (let index = 0; index < length; index++) to[at + index] = from[offset + index]!;
  return length;
}
