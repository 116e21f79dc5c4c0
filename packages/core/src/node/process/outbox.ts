/**
 * The records that the thread in a child process has yet to write to its relay. A write to a socket costs as much as ten
 * messages, so the thread gathers records, and writes them when its event loop next turns. A handler may keep that from
 * happening, and what was sent before it must not wait. So the process's main thread looks now and then, and writes too.
 *
 *   word 0   LOCK       1 while a thread writes to the socket
 *   word 1   HEAD       where the unwritten records begin            guarded by the lock
 *   word 2   TAIL       where they end                               raised by the owner; reset under the lock
 *   word 3   WATCHED    1 while the main thread looks                set by the owner; cleared by the main thread
 *   word 4   FLUSHES    how often the owner has written
 *
 * A lock is safe here, unlike in memory that the system shares, since the death of either thread ends the process.
 * No record is overlooked: the owner raises TAIL and then reads WATCHED, and the main thread clears WATCHED and then reads TAIL.
 */
import { writeSync } from 'node:fs';
import { setImmediate, setTimeout } from 'node:timers';
import { Source } from '@corecast/wire';
import { inEmptyContext } from '../../base/async-context.js';
import { OUTBOUND_FD } from './process-data.js';
import { type Body, CHUNK_BYTES, HEAD_BYTES, putBody, putHead, type RecordSink, strideOf } from './records.js';

const LOCK = 0;
const HEAD = 1;
const TAIL = 2;
const WATCHED = 3;
const FLUSHES = 4;
const RECORDS_OFFSET = 64;

/** How long a record can wait behind a handler. Each look costs the main thread a wake-up. */
const LOOK_MS = 2;
/** While the owner writes more than twice in each millisecond, those wake-ups would take its core and slow each round trip. */
const BUSY_LOOK_MS = 10;
const BUSY_FLUSHES_PER_MS = 2;

export function createOutbox(): SharedArrayBuffer {
  const buffer = new SharedArrayBuffer(RECORDS_OFFSET + CHUNK_BYTES);
  new Int32Array(buffer).fill(RECORDS_OFFSET, HEAD, TAIL + 1);
  return buffer;
}

export class Outbox implements RecordSink {
  readonly #words: Int32Array;
  readonly #records: Source;
  #isFlushDue = false;

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer);
    this.#records = new Source(buffer);
  }

  // For the owner.

  write(kind: number, number: number, body: Body, offset: number, length: number): void {
    const words = this.#words;
    const stride = strideOf(length);
    if (words[TAIL]! + stride > this.#records.bytes.length) this.flush();
    const at = words[TAIL]!;
    putHead(this.#records, at, kind, number, length);
    if (stride > CHUNK_BYTES) {
      this.#writeLarge(body.bytes.subarray(offset, offset + length), stride - HEAD_BYTES - length);
      return;
    }
    putBody(this.#records, at + HEAD_BYTES, body, offset, length);
    Atomics.store(words, TAIL, at + stride);
    if (!this.#isFlushDue) this.#flushSoon();
    if (Atomics.load(words, WATCHED) === 0) {
      Atomics.store(words, WATCHED, 1);
      Atomics.notify(words, WATCHED);
    }
  }

  flush(): void {
    const words = this.#words;
    if (words[TAIL] === RECORDS_OFFSET) return;
    while (!this.#tryLock()) Atomics.wait(words, LOCK, 1);
    this.#writePending();
    words.fill(RECORDS_OFFSET, HEAD, TAIL + 1);
    words[FLUSHES]!++;
    this.#unlock();
  }

  /** The outbox is empty, so the main thread writes nothing meanwhile. */
  #writeLarge(body: Uint8Array, paddingBytes: number): void {
    writeAll(this.#records.bytes.subarray(RECORDS_OFFSET, RECORDS_OFFSET + HEAD_BYTES));
    writeAll(body);
    writeAll(new Uint8Array(paddingBytes));
  }

  #flushSoon(): void {
    this.#isFlushDue = true;
    inEmptyContext(() => setImmediate(this.#flushNow));
  }

  readonly #flushNow = (): void => {
    this.#isFlushDue = false;
    this.flush();
  };

  // For the main thread.

  /** From now on, writes what the owner leaves waiting. It sleeps while the owner sends nothing. */
  async watch(): Promise<never> {
    const words = this.#words;
    for (let waitMs = LOOK_MS; ; ) {
      const before = words[FLUSHES]!;
      await new Promise((resolve) => setTimeout(resolve, waitMs));
      const flushes = (words[FLUSHES]! - before) | 0;
      waitMs = flushes > BUSY_FLUSHES_PER_MS * waitMs ? BUSY_LOOK_MS : LOOK_MS;
      if (this.flushForOwner() || flushes !== 0) continue;
      Atomics.store(words, WATCHED, 0);
      if (Atomics.load(words, TAIL) === words[HEAD]) await Atomics.waitAsync(words, WATCHED, 0).value;
    }
  }

  /** False means that nothing waited, or that the owner is writing it. */
  flushForOwner(): boolean {
    if (Atomics.load(this.#words, TAIL) === this.#words[HEAD] || !this.#tryLock()) return false;
    this.#writePending();
    this.#unlock();
    return true;
  }

  #writePending(): void {
    const tail = Atomics.load(this.#words, TAIL);
    writeAll(this.#records.bytes.subarray(this.#words[HEAD], tail));
    this.#words[HEAD] = tail;
  }

  #tryLock(): boolean {
    return Atomics.compareExchange(this.#words, LOCK, 0, 1) === 0;
  }

  #unlock(): void {
    Atomics.store(this.#words, LOCK, 0);
    Atomics.notify(this.#words, LOCK);
  }
}

/** The socket blocks. That is brief, since the relay runs none of the program's code. */
function writeAll(bytes: Uint8Array): void {
  for (let written = 0; written < bytes.length; ) written += writeSync(OUTBOUND_FD, bytes, written);
}
