/**
 * Carries frames to and from one other member, in order and at most once.
 *
 * NATS drops what it cannot deliver at once: while a client reconnects, or when one falls behind. A lost stop or stream
 * item would not show as a timeout, but as a wrong result. So batches are numbered, a member reads only the next in
 * sequence, and the sender keeps each until it is acknowledged. A window keeps a flood within what the server buffers.
 *
 *   write ─► queue ─► open frames ─► numbered batches ─► NATS
 *
 * A numbered batch must be delivered. So while batches wait for the window, an ask goes into the queue, from where it
 * can be withdrawn if its asker gives up. Later frames queue behind it. While the queue is empty, frames bypass it.
 */
import { type Cancel, type Clock, unshared } from '@corecast/core/internal';
import { type Batch, maxBodyBytes, packBatch } from './batch.js';
import { estimateBytes, type Frame, packFrames, payloadOf } from './frames.js';

/** A batch is sent at the end of the present task, or at this size. A guess. */
const BATCH_BYTES = 64 * 1024;
/** The most that is sent but unacknowledged. The server drops a client at 64 MiB, which several members may be filling. */
const WINDOW_BYTES = 2 * 1024 * 1024;
/** How long an acknowledgement waits for a batch to travel with. */
const ACK_DELAY_MS = 10;
/** Far above a round trip. Only one batch is sent again at first, so being early costs little. */
const RESEND_MS = 250;
/** The most that the parts of one body may add up to. It is above the highest `max-message-size`. */
const MAX_BODY_BYTES = 257 * 1024 * 1024;
/** About how much memory a queued frame takes besides its bytes. */
const QUEUED_OVERHEAD_BYTES = 400;
const NO_BODY: Part = { body: Buffer.alloc(0), continues: false };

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
  /** Receives a whole body, and what to add to a time in it to get the time by this member's clock. */
  read(body: Buffer, clockOffset: number): void;
}

type Part = Pick<Batch, 'body' | 'continues'>;

/** A frame, or a callback that is due once the frames before it have left the queue. */
type Queued = Frame | (() => void);

export class ReliableLink {
  /** When the other end last acknowledged something new. */
  lastAckAt = -Infinity;
  readonly #options: LinkOptions;
  readonly #maxBodyBytes: number;
  #closed = false;

  // Sending. Batches up to `#acked` have arrived, those up to `#sent` are in flight, and those up to `#sealed` wait.
  /** Each entry with the memory that it takes. */
  readonly #queue = new Map<Queued, number>();
  #queuedBytes = 0;
  #open: Frame[] = [];
  #openBytes = 0;
  #sealScheduled = false;
  readonly #unacked = new Map<number, Part>();
  #unackedBytes = 0;
  #inFlightBytes = 0;
  #acked = 0;
  #sent = 0;
  #sealed = 0;
  readonly #waiters: { readonly number: number; readonly resolve: () => void }[] = [];
  #cancelResend: Cancel | undefined;
  /** Whether one batch has been sent again, and no more are sent until it is acknowledged. */
  #probing = false;

  // Receiving.
  #received = 0;
  #bytesToAck = 0;
  #cancelAck: Cancel | undefined;
  readonly #parts: Buffer[] = [];
  #partsBytes = 0;

  constructor(options: LinkOptions) {
    this.#options = options;
    this.#maxBodyBytes = maxBodyBytes(options.sender, Math.min(BATCH_BYTES, options.network.maxPayload));
  }

  /** What has been written and not yet acknowledged. */
  get backlogBytes(): number {
    return this.#unackedBytes + this.#queuedBytes;
  }

  get isOpen(): boolean {
    return !this.#closed;
  }

  /** Whether batches are waiting for the window. */
  get congested(): boolean {
    return this.#sent < this.#sealed && !this.#closed;
  }

  write(frame: Frame): void {
    if (this.#closed) return;
    if (this.#queue.size === 0) this.#append(frame);
    else this.enqueue(frame);
  }

  /** Writes to a congested link. Returns the frame as queued, which can be withdrawn for as long as it waits. */
  enqueue(frame: Frame): Frame {
    const queued = withOwnMemory(frame);
    const bytes = estimateBytes(queued) + QUEUED_OVERHEAD_BYTES;
    this.#queue.set(queued, bytes);
    this.#queuedBytes += bytes;
    return queued;
  }

  isQueued(frame: Frame): boolean {
    return this.#queue.has(frame);
  }

  /** Returns false if it has already left the queue. */
  withdraw(queued: Queued): boolean {
    this.#queuedBytes -= this.#queue.get(queued) ?? 0;
    return this.#queue.delete(queued);
  }

  /** Resolves once the other member has read all that has been written so far, or the link has closed. */
  delivered(): Promise<void> {
    if (this.#queue.size === 0) return this.#batchesDelivered();
    return new Promise((resolve) => this.#queue.set(() => resolve(this.#batchesDelivered()), 0));
  }

  /** @throws if the batch cannot be from the other end of this link */
  receive(batch: Batch): void {
    const { number, ack, body } = batch;
    if (this.#closed) return;
    if (ack > this.#sealed) throw new Error('it acknowledges what was never sent');
    if (ack > this.#acked) this.#release(ack);
    if (number === 0) return;
    const isNext = number === this.#received + 1;
    if (isNext) this.#received = number;
    // A batch that is out of sequence is acknowledged too, since its sender has not heard how far this end has got.
    this.#bytesToAck += body.length + 1;
    if (this.#bytesToAck >= WINDOW_BYTES / 4) this.acknowledge();
    else this.#cancelAck ??= this.#options.clock.after(ACK_DELAY_MS, this.#onAckTimer);
    if (isNext) this.#assemble(batch);
  }

  /** Sends any acknowledgement that is due, without waiting for a batch to travel with. */
  acknowledge(): void {
    if (this.#bytesToAck > 0) this.#publish(0, NO_BODY);
  }

  close(): void {
    this.#closed = true;
    this.#bytesToAck = this.#unackedBytes = 0;
    this.#unacked.clear();
    this.#drainQueue();
    this.#open = [];
    this.#cancelResend?.();
    this.#cancelAck?.();
    for (const { resolve } of this.#waiters.splice(0)) resolve();
  }

  #append(frame: Frame): void {
    const bytes = estimateBytes(frame);
    if (this.#openBytes + bytes > this.#maxBodyBytes) this.#seal();
    this.#open.push(frame);
    this.#openBytes += bytes;
    if (this.#openBytes >= this.#maxBodyBytes) this.#seal();
    if (this.#sealScheduled) return;
    this.#sealScheduled = true;
    queueMicrotask(() => {
      this.#sealScheduled = false;
      this.#seal();
    });
  }

  /** Packs the open frames into one body, and numbers as many batches as that needs. */
  #seal(): void {
    if (this.#open.length === 0 || this.#closed) return;
    const body = packFrames(this.#open);
    this.#open = [];
    this.#openBytes = 0;
    for (let start = 0; start < body.length; start += this.#maxBodyBytes) {
      const end = start + this.#maxBodyBytes;
      this.#unacked.set(++this.#sealed, { body: body.subarray(start, end), continues: end < body.length });
    }
    this.#unackedBytes += body.length;
    this.#sendWindow();
  }

  #batchesDelivered(): Promise<void> {
    this.#seal();
    if (this.#closed || this.#acked === this.#sealed) return Promise.resolve();
    return new Promise((resolve) => this.#waiters.push({ number: this.#sealed, resolve }));
  }

  #sendWindow(): void {
    while (this.#sent < this.#sealed && this.#inFlightBytes < WINDOW_BYTES && !this.#probing) this.#sendNext();
    if (this.#cancelResend === undefined && this.#acked < this.#sealed) this.#startResendTimer();
  }

  #sendNext(): void {
    const part = this.#unacked.get(++this.#sent)!;
    this.#inFlightBytes += part.body.length;
    this.#publish(this.#sent, part);
  }

  #startResendTimer(): void {
    const acked = this.#acked;
    this.#cancelResend = this.#options.clock.after(RESEND_MS, () => {
      this.#cancelResend = undefined;
      if (this.#acked === acked) {
        this.#sent = acked;
        this.#inFlightBytes = 0;
        this.#probing = true;
        this.#sendNext();
      }
      this.#sendWindow();
    });
  }

  #release(ack: number): void {
    while (this.#acked < ack) {
      const { length } = this.#unacked.get(++this.#acked)!.body;
      this.#unacked.delete(this.#acked);
      this.#unackedBytes -= length;
      if (this.#acked <= this.#sent) this.#inFlightBytes -= length;
    }
    this.#sent = Math.max(this.#sent, ack);
    this.#probing = false;
    this.lastAckAt = this.#options.clock.now();
    while (this.#waiters.length > 0 && this.#waiters[0]!.number <= ack) this.#waiters.shift()!.resolve();
    this.#sendWindow();
    this.#drainQueue();
  }

  #drainQueue(): void {
    for (const queued of this.#queue.keys()) {
      if (this.congested) return;
      this.withdraw(queued);
      if (typeof queued === 'function') queued();
      else this.#append(queued);
    }
  }

  #publish(number: number, { body, continues }: Part): void {
    const { clock, network, sender, recipient, view } = this.#options;
    const batch = { sender, number, ack: this.#received, view: view(), sentAt: clock.now(), continues, body };
    this.#bytesToAck = 0;
    network.publish(recipient, packBatch(batch));
  }

  readonly #onAckTimer = (): void => {
    this.#cancelAck = undefined;
    this.acknowledge();
  };

  #assemble({ body, continues, sentAt }: Batch): void {
    this.#partsBytes += body.length;
    const fits = this.#partsBytes <= MAX_BODY_BYTES;
    if (fits) this.#parts.push(body);
    if (continues) return;
    const parts = this.#parts.splice(0);
    this.#partsBytes = 0;
    if (!fits) throw new Error('its frames are too large');
    this.#options.read(parts.length === 1 ? body : Buffer.concat(parts), this.#options.clock.now() - sentAt);
  }
}

function withOwnMemory(frame: Frame): Frame {
  const payload = payloadOf(frame);
  return payload === undefined
    ? frame
    : ({ ...frame, payload: { ...payload, bytes: unshared(payload.bytes) } } as Frame);
}
