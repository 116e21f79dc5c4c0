import { readSync } from 'node:fs';
import { Socket } from 'node:net';
import type { Source } from '@corecast/wire';
import { realNow } from '../../base/clock.js';
import { OverloadedError } from '../../base/errors.js';
import type { Relayed } from '../../runtime/shared-memory.js';
import { sleep } from '../idle-strategy.js';
import type { Outbox } from './outbox.js';
import { INBOUND_FD, OUTBOUND_FD } from './process-data.js';
import { readValues, writeValues } from './record-values.js';
import { ALARM, CALL, CHUNK_BYTES, POST, RecordReader } from './records.js';

/** How long the result of a read serves. Only a cause that bypasses all messages, and is faster than this, can be missed. */
const READ_LASTS_MS = 1;
/** The relay is about to write more. */
const RETRY_MS = 0.05;

type Reply = [writtenBytes: number, result: unknown, refusal: string | undefined];

export interface ChannelListener {
  /** It must only store the record, since it may be called in the middle of anything. */
  receive(kind: number, number: number, source: Source, offset: number, length: number): void;
  /** Records have arrived. */
  arrived(duringCall: boolean): void;
}

/** The sockets to the relay, as the thread in a child process uses them. */
export class Channel {
  readonly outbox: Outbox;
  /** How many of the records were alarms. */
  alarms = 0;
  #listener: ChannelListener | undefined;
  readonly #scratch = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  readonly #records = new RecordReader((kind, number, source, offset, length) => {
    if (kind === ALARM) this.alarms++;
    this.#listener!.receive(kind, number, source, offset, length);
  });
  readonly #replies = new RecordReader((_kind, _number, source, offset) => {
    this.#reply = readValues(source, offset) as Reply;
  });
  #reply: Reply | undefined;
  readonly #reads = new Map<string, unknown>();
  #readsExpireAt = 0;

  constructor(outbox: Outbox) {
    this.outbox = outbox;
    const callback = (length: number): boolean => {
      this.#receive(length);
      this.#listener!.arrived(false);
      return true;
    };
    const options = { fd: INBOUND_FD, writable: false, onread: { buffer: this.#scratch, callback } };
    // The relay has gone, and the main thread is about to end the process.
    new Socket(options).on('error', () => {});
  }

  /** Call it before the event loop turns. */
  listen(listener: ChannelListener): void {
    this.#listener = listener;
  }

  get receivedBytes(): number {
    return this.#records.receivedBytes;
  }

  /** The relay's object with this id. */
  object<T>(id: number): Relayed<T> {
    const channel = this;
    return {
      call: (key, ...args) => this.#call([id, key, ...args]) as never,
      read: (key, ...args) => this.#read([id, key, ...args]) as never,
      post: (key, ...args) => this.#send(POST, [id, key, ...args]),
      get alarms() {
        return channel.alarms;
      },
    };
  }

  #read(request: unknown[]): unknown {
    const key = request.join();
    if (this.#reads.has(key) && realNow() < this.#readsExpireAt) return this.#reads.get(key);
    const result = this.#exchange(request);
    if (realNow() >= this.#readsExpireAt) this.#forgetReads();
    if (this.#reads.size === 0) this.#readsExpireAt = realNow() + READ_LASTS_MS;
    this.#reads.set(key, result);
    return result;
  }

  #call(request: unknown[]): unknown {
    this.#forgetReads();
    return this.#exchange(request);
  }

  #send(kind: number, request: unknown[]): void {
    if (kind === POST) this.#forgetReads();
    writeValues(this.outbox, kind, request);
  }

  /**
   * What the relay wrote before its reply is received first, so no result is ahead of the frames and topology events. What it
   * wrote later is not, so no result that serves again is behind them.
   */
  #exchange(request: unknown[]): unknown {
    this.#send(CALL, request);
    this.outbox.flush();
    while (this.#reply === undefined) this.#replies.append(this.#scratch.subarray(0, this.#readFrom(OUTBOUND_FD)));
    const [writtenBytes, result, refusal] = this.#reply;
    this.#reply = undefined;
    if (this.receivedBytes < writtenBytes) {
      while (this.receivedBytes < writtenBytes)
        this.#receive(this.#readFrom(INBOUND_FD, writtenBytes - this.receivedBytes));
      this.#listener!.arrived(true);
    }
    if (refusal !== undefined) throw new OverloadedError(refusal);
    return result;
  }

  /** Waits for some bytes, and returns how many. */
  #readFrom(fd: number, mostBytes = CHUNK_BYTES): number {
    for (;;) {
      try {
        const length = readSync(fd, this.#scratch, 0, Math.min(mostBytes, CHUNK_BYTES), null);
        if (length > 0) return length;
        // The relay has gone. No code may run on as if it were there.
        sleep(Infinity);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
        sleep(RETRY_MS);
      }
    }
  }

  #receive(length: number): void {
    this.#forgetReads();
    this.#records.append(this.#scratch.subarray(0, length));
  }

  #forgetReads(): void {
    if (this.#reads.size > 0) this.#reads.clear();
  }
}
