/**
 * Frames to and from one other member, in order and at most once.
 *
 * NATS drops what it cannot deliver at once: while a client reconnects, or when one falls behind. A lost stop or item of
 * a stream would not show as a timeout, but as a wrong result. So batches are numbered, a member reads only the next in
 * line, and the sender keeps each until it is confirmed. That also keeps a flood within what the server will buffer.
 *
 * A numbered batch must be delivered. So while batches wait for the window, an ask is not put into one but queued, and
 * can be taken back if its asker gives up. All that follows it queues behind it.
 *
 * A ttl travels as the time left when it was written. So a batch that holds one, and is sent late or again, is preceded
 * by how long it has waited.
 */
import type { Cancel, Clock } from '@corecast/core/remote';
import { type Batch, DELAY_BYTES, headBytes, readDelay, writeDelay, writeHead } from './batch.js';
import { type Chunk, SendQueue, timesDiffer } from './send-queue.js';

/** A batch is sent at the end of the present task, or at this size. A guess. */
const BATCH_BYTES = 64 * 1024;
/** Unconfirmed. The server gives up on a client at 64 MiB, which several members may be filling at once. */
const WINDOW_BYTES = 2 * 1024 * 1024;
/** How long a confirmation waits for a batch to go with. */
const CONFIRM_MS = 10;
/** Far above a round trip. Only one batch is sent again at first, so being early costs little. */
const RESEND_MS = 250;
/** The times of frames with a ttl are rounded up to this, so that many share a batch. */
const TIME_STEP_MS = 20;
/** Above the highest `max-message-size`. */
const MAX_FRAME_BYTES = 257 * 1024 * 1024;

/** What a link needs from NATS. */
export interface Network {
  readonly maxPayload: number;
  publish(recipient: string, batch: Uint8Array): void;
}

export interface LinkOptions {
  readonly clock: Clock;
  readonly network: Network;
  /** The member ids of this end and of the other. */
  readonly sender: string;
  readonly recipient: string;
  /** The view of the membership table that this member has now. */
  view(): number;
  /** Receives whole frames. */
  read(frames: Buffer): void;
}

interface Kept {
  readonly bytes: Buffer;
  readonly continues: boolean;
  /** When its frames with a ttl were written, if it has any. */
  readonly timedAt?: number | undefined;
}

export class Link {
  /** When the other end last confirmed something new. */
  lastAckAt = -Infinity;
  /** While frames are being read: how long those with a ttl have waited at the other end. */
  delayMs = 0;
  /** For a frame that holds a ttl. */
  readonly timed = { write: (frame: Buffer, length: number): void => this.#writeTimed(frame, length) };
  readonly #queue = new SendQueue();
  #keptBytes = 0;
  readonly #options: LinkOptions;
  readonly #headBytes: number;
  readonly #open: Buffer;
  #openLength: number;
  #openTimedAt: number | undefined;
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
  #delay: ReturnType<typeof readDelay>;
  #bytesToConfirm = 0;
  #cancelConfirm: Cancel | undefined;
  #parts: Buffer[] = [];
  #partsBytes = 0;
  #closed = false;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.#openLength = this.#headBytes = headBytes(options.sender);
    this.#open = Buffer.allocUnsafeSlow(Math.min(BATCH_BYTES, options.network.maxPayload));
  }

  /** Written and not confirmed. */
  get backlogBytes(): number {
    return this.#keptBytes + this.#queue.bytes;
  }

  /** Whether a frame that is written now has to wait. */
  get congested(): boolean {
    return this.#sent < this.#sealed && !this.#closed;
  }

  write(frame: Buffer, length: number): void {
    if (this.#closed) return;
    if (this.#queue.isEmpty) this.#append(frame, length);
    else this.#queue.write(frame, length, undefined);
  }

  #writeTimed(frame: Buffer, length: number): void {
    if (this.#closed) return;
    if (this.#queue.isEmpty) this.#appendTimed(frame, length, this.#time());
    else this.#queue.write(frame, length, this.#time());
  }

  /** For a congested link. The frames can be withdrawn for as long as they wait. */
  enqueue(frames: readonly Buffer[], hasTtl = false): Chunk {
    const chunk = this.#queue.add(frames.reduce((sum, { length }) => sum + length, 0));
    for (const frame of frames) chunk.length += frame.copy(chunk.bytes, chunk.length);
    if (hasTtl) chunk.timedAt = this.#time();
    return chunk;
  }

  isQueued(chunk: Chunk): boolean {
    return this.#queue.has(chunk);
  }

  /** False means that it is too late. */
  withdraw(chunk: Chunk): boolean {
    return this.#queue.delete(chunk);
  }

  #time(): number {
    return Math.ceil(this.#options.clock.now() / TIME_STEP_MS) * TIME_STEP_MS;
  }

  #appendTimed(frame: Buffer, length: number, timedAt: number | undefined): void {
    if (timesDiffer(this.#openTimedAt, timedAt)) this.#seal(false);
    this.#append(frame, length);
    // A frame in parts is read with its last.
    this.#openTimedAt ??= timedAt;
  }

  #append(frame: Buffer, length: number): void {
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
    if (this.#queue.isEmpty) return this.#batchesDelivered();
    return new Promise((resolve) => this.#queue.add(0, () => resolve(this.#batchesDelivered())));
  }

  #batchesDelivered(): Promise<void> {
    this.#seal(false);
    if (this.#closed || this.#confirmed === this.#sealed) return Promise.resolve();
    return new Promise((resolve) => this.#waiters.push({ number: this.#sealed, resolve }));
  }

  /** @throws if the batch cannot be from the other end of this link */
  receive({ number, confirms, continues, body }: Batch): void {
    if (this.#closed) return;
    if (confirms > this.#sealed) throw new Error('it confirms what was never sent');
    if (confirms > this.#confirmed) this.#release(confirms);
    if (number === 0) {
      this.#delay = readDelay(body);
      return;
    }
    this.delayMs = this.#delay?.number === number ? this.#delay.ms : 0;
    const next = number === this.#received + 1;
    if (next) this.#received = number;
    // One that is out of line shows that the sender has not heard how far this end has got.
    this.#bytesToConfirm += body.length + 1;
    if (this.#bytesToConfirm >= WINDOW_BYTES / 4) this.acknowledge();
    else this.#cancelConfirm ??= this.#options.clock.after(CONFIRM_MS, this.#confirmSoon);
    if (next) this.#assemble(body, continues);
  }

  acknowledge(): void {
    if (this.#bytesToConfirm > 0) this.#publish(0, { bytes: Buffer.allocUnsafe(this.#headBytes), continues: false });
  }

  close(): void {
    this.#closed = true;
    this.#bytesToConfirm = this.#keptBytes = 0;
    this.#kept.clear();
    for (const { onTurn } of this.#queue.take(() => true)) onTurn?.();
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
    this.acknowledge();
  };

  #seal(continues: boolean): void {
    if (this.#openLength === this.#headBytes || this.#closed) return;
    const bytes = Buffer.allocUnsafe(this.#openLength);
    copy(this.#open, 0, bytes.length, bytes, 0);
    this.#openLength = this.#headBytes;
    this.#kept.set(++this.#sealed, { bytes, continues, timedAt: this.#openTimedAt });
    this.#openTimedAt = undefined;
    this.#keptBytes += bytes.length;
    this.#sendWindow();
  }

  #sendWindow(): void {
    while (this.#sent < this.#sealed && this.#inFlightBytes < WINDOW_BYTES && !this.#probing) this.#sendNext();
    if (this.#cancelResend === undefined && this.#confirmed < this.#sealed) this.#resendUnlessPast(this.#confirmed);
  }

  #sendNext(): void {
    const batch = this.#kept.get(++this.#sent)!;
    this.#inFlightBytes += batch.bytes.length;
    if (batch.timedAt !== undefined) this.#publishDelay(this.#sent, this.#options.clock.now() - batch.timedAt);
    this.#publish(this.#sent, batch);
  }

  #publishDelay(number: number, ms: number): void {
    if (ms <= 0) return;
    const bytes = Buffer.allocUnsafe(this.#headBytes + DELAY_BYTES);
    writeDelay(bytes, number, ms);
    this.#publish(0, { bytes, continues: false });
  }

  #resendUnlessPast(confirmed: number): void {
    this.#cancelResend = this.#options.clock.after(RESEND_MS, () => {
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
      this.#keptBytes -= length;
      if (this.#confirmed <= this.#sent) this.#inFlightBytes -= length;
    }
    this.#sent = Math.max(this.#sent, confirms);
    this.#probing = false;
    this.lastAckAt = this.#options.clock.now();
    while (this.#waiters.length > 0 && this.#waiters[0]!.number <= confirms) this.#waiters.shift()!.resolve();
    this.#sendWindow();
    for (const { bytes, length, timedAt, onTurn } of this.#queue.take(() => !this.congested)) {
      if (onTurn === undefined) this.#appendTimed(bytes, length, timedAt);
      else onTurn();
    }
  }

  #publish(number: number, { bytes, continues }: Kept): void {
    const { network, sender, recipient, view } = this.#options;
    writeHead(bytes, { sender, number, confirms: this.#received, view: view(), continues });
    this.#bytesToConfirm = 0;
    network.publish(recipient, bytes);
  }

  #assemble(body: Buffer, continues: boolean): void {
    if (!continues && this.#partsBytes === 0) {
      this.#options.read(body);
      return;
    }
    this.#partsBytes += body.length;
    const fits = this.#partsBytes <= MAX_FRAME_BYTES;
    if (fits) this.#parts.push(body);
    if (continues) return;
    const parts = this.#parts.splice(0);
    this.#partsBytes = 0;
    if (!fits) throw new Error('a frame is too large');
    this.#options.read(Buffer.concat(parts));
  }
}

/** Up to about this length a loop is cheaper than the call into Node. A guess. */
const LOOPED_BYTES = 64;

function copy(from: Buffer, offset: number, length: number, to: Buffer, at: number): number {
  if (length > LOOPED_BYTES) return from.copy(to, at, offset, offset + length);
  for (let index = 0; index < length; index++) to[at + index] = from[offset + index]!;
  return length;
}
