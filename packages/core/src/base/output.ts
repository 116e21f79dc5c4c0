/**
 * Carries what workers and task threads write to `process.stdout` and `process.stderr` to the main thread, in order.
 *
 * Node sends a worker's next write only once the main thread has answered the last, so a worker that hangs or dies loses
 * its lines. Here each write is posted at once, and a port keeps its messages after the sender has gone. The main thread
 * does the writing, since threads that wrote to a full pipe themselves would tear each other's lines.
 *
 *   word 0   NUMBERED   how many writes have been given a number   raised before the write is posted
 *   word 1   POSTED     how many have been posted                  raised after
 *
 * The main thread loads NUMBERED, takes the writes below that number off every port, and sorts them. If one write led to
 * another, the first was posted before the second was numbered, so the second is never printed without it. The main
 * thread does this before it reads a frame too, so a line is printed before the answer that followed it.
 *
 * `console` ignores backpressure. So a thread that is far ahead of the printing is paused, as by a write to a full pipe,
 * but only briefly, since the main thread may be blocked or waiting for it.
 */
import { setImmediate } from 'node:timers';
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';

const NUMBERED = 0;
const POSTED = 1;

/** How much unprinted output a stream buffers, and how much more it posts between two pauses. Both are guesses. */
const MAX_BUFFERED_LENGTH = 64 * 1024;
const LENGTH_PER_PAUSE = 1024 * 1024;
/** About how many bytes a posted write takes beside its text. */
const WRITE_OVERHEAD = 256;
const MAX_PAUSE_MS = 500;

const STREAMS = ['stdout', 'stderr'] as const;
type StreamName = (typeof STREAMS)[number];

/** What a thread needs to send its output. It travels with `port` in the transfer list. */
export interface OutputChannel {
  readonly port: MessagePort;
  readonly counters: Int32Array;
}

interface WriteContent {
  /** A write without a chunk asks for a reply once the real stream has accepted the earlier writes. */
  readonly chunk?: string | Uint8Array;
  readonly encoding?: BufferEncoding | undefined;
  /** If given, the thread is paused, and the reply is a 1 in this word instead of a message. */
  readonly pause?: Int32Array;
}

interface Write extends WriteContent {
  readonly number: number;
  readonly stream: StreamName;
}

/** A write, or the port of a thread that the sender has started. */
type OutputMessage = Write | { readonly port: MessagePort };

/** Set on a thread that forwards its output. */
let upstream: OutputChannel | undefined;
/** Set on the thread that prints. All its systems share it, as they share its streams. */
let printer: Printer | undefined;

/** Makes the channel for a thread that this one is about to start. */
export function createOutputChannel(): OutputChannel {
  const { port1, port2 } = new MessageChannel();
  if (upstream !== undefined) {
    upstream.port.postMessage({ port: port1 } satisfies OutputMessage, [port1]);
    return { port: port2, counters: upstream.counters };
  }
  printer ??= new Printer();
  printer.listen(port1);
  return { port: port2, counters: printer.counters };
}

/** Prints what other threads have written so far. It costs one load if there is nothing. */
export function printThreadOutput(): void {
  if (printer?.hasPending) printer.print();
}

/** From now on, what this thread writes goes through the channel. */
export function forwardOutput(channel: OutputChannel): void {
  upstream = channel;
  for (const name of STREAMS) forwardStream(name, channel);
  channel.port.unref();
}

function forwardStream(name: StreamName, { port, counters }: OutputChannel): void {
  const stream = process[name];
  const { write, end } = stream;
  const post = (content: WriteContent): void => {
    port.postMessage({ number: Atomics.add(counters, NUMBERED, 1), stream: name, ...content } satisfies OutputMessage);
    Atomics.add(counters, POSTED, 1);
  };
  // A preloaded module's writes may still wait in the stream.
  for (const { chunk, encoding } of Reflect.get(stream, 'writableBuffer')) post(contentOf(chunk, encoding)!);

  let onFlushed: (() => void) | undefined;
  port.on('message', (flushed: StreamName) => flushed === name && onFlushed?.());
  /** The callbacks of the writes that the stream has not buffered, each with the number of times it was given. */
  let unbufferedCallbacks: Map<unknown, number> | undefined;
  let lengthSincePause = 0;

  // The stream still counts what has not been printed, so that callbacks, `drain` and `pipe` work as usual.
  stream._writev = (_chunks, callback) => {
    onFlushed = callback;
    unbufferedCallbacks = undefined;
    lengthSincePause = 0;
    post({});
  };
  stream.write = (chunk: unknown, ...rest: unknown[]): boolean => {
    const content = stream.writableEnded ? undefined : contentOf(chunk, rest[0]);
    if (content !== undefined) post(content);
    if (content === undefined || stream.writableLength < MAX_BUFFERED_LENGTH || !stream.writableNeedDrain) {
      return Reflect.apply(write, stream, [chunk, ...rest]);
    }
    // One empty write waits in the stream for all that follow it.
    if (unbufferedCallbacks === undefined) {
      const callbacks = new Map();
      Reflect.apply(write, stream, ['', (error: unknown) => callAll(callbacks, error)]);
      unbufferedCallbacks = callbacks;
    }
    const callback = rest.findLast((arg) => typeof arg === 'function');
    if (callback !== undefined) unbufferedCallbacks.set(callback, (unbufferedCallbacks.get(callback) ?? 0) + 1);
    lengthSincePause += content.chunk!.length + WRITE_OVERHEAD;
    if (lengthSincePause >= LENGTH_PER_PAUSE) {
      lengthSincePause = 0;
      const pause = new Int32Array(new SharedArrayBuffer(4));
      post({ pause });
      Atomics.wait(pause, 0, 0, MAX_PAUSE_MS);
    }
    return false;
  };
  // Node's `end` does not pass its chunk to `write`.
  stream.end = (...args: unknown[]) => {
    const callback = args.find((arg) => typeof arg === 'function');
    if (args[0] != null && args[0] !== callback)
      stream.write(args[0] as string, args[1] === callback ? undefined : (args[1] as BufferEncoding));
    return Reflect.apply(end, stream, [callback]);
  };
}

/** Returns undefined for a chunk that a stream refuses. */
function contentOf(chunk: unknown, encoding: unknown): WriteContent | undefined {
  if (typeof chunk === 'string') {
    return { chunk, encoding: typeof encoding === 'string' && Buffer.isEncoding(encoding) ? encoding : undefined };
  }
  // Copied, since a view would be posted with the whole of its buffer.
  if (ArrayBuffer.isView(chunk))
    return { chunk: new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength).slice() };
  return undefined;
}

function callAll(callbacks: ReadonlyMap<(error: unknown) => void, number>, error: unknown): void {
  for (const [callback, times] of callbacks) for (let call = 0; call < times; call++) callback(error);
}

class Printer {
  readonly counters = new Int32Array(new SharedArrayBuffer(8));
  readonly #ports = new Set<MessagePort>();
  #received: { readonly write: Write; readonly from: MessagePort }[] = [];
  #posted = 0;
  #scheduled = false;

  constructor() {
    process.on('exit', () => this.print());
  }

  get hasPending(): boolean {
    return Atomics.load(this.counters, POSTED) !== this.#posted;
  }

  listen(port: MessagePort): void {
    this.#ports.add(port);
    port
      .on('message', (posted: OutputMessage) => this.#receive(posted, port))
      .once('close', () => this.#ports.delete(port));
    port.unref();
  }

  print(): void {
    this.#posted = Atomics.load(this.counters, POSTED);
    const limit = Atomics.load(this.counters, NUMBERED);
    // The offset is negative for a write that is due. The numbers wrap around.
    const offsetOf = ({ number }: Write): number => (number - limit) | 0;
    for (const port of this.#ports) {
      for (let next = receiveMessageOnPort(port); next !== undefined; next = receiveMessageOnPort(port)) {
        const posted: OutputMessage = next.message;
        this.#receive(posted, port);
        if ('number' in posted && offsetOf(posted) >= 0) break;
      }
    }
    const due = this.#received.filter(({ write }) => offsetOf(write) < 0);
    this.#received = this.#received.filter(({ write }) => offsetOf(write) >= 0);
    due.sort((a, b) => offsetOf(a.write) - offsetOf(b.write));
    for (const { write, from } of due) printOne(write, from);
  }

  #receive(posted: OutputMessage, from: MessagePort): void {
    if ('port' in posted) {
      this.listen(posted.port);
      return;
    }
    this.#received.push({ write: posted, from });
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.print();
    });
  }
}

function printOne({ stream: name, chunk, encoding, pause }: Write, from: MessagePort): void {
  const stream = process[name];
  const written = (error?: Error | null): void => {
    // A closed pipe must not end the process. Node's own pipe from each worker listens too, but rethrows.
    if (error && !stream.listeners('error').includes(ignoreError)) stream.once('error', ignoreError);
    if (chunk !== undefined) return;
    if (pause === undefined) from.postMessage(name);
    else resume(pause);
  };
  if (chunk !== undefined)
    stream.write(typeof chunk === 'string' ? chunk : Buffer.from(chunk.buffer), encoding, written);
  else if (stream.writableNeedDrain) stream.write('', written);
  else written();
}

function resume(pause: Int32Array): void {
  Atomics.store(pause, 0, 1);
  Atomics.notify(pause, 0);
}

function ignoreError(): void {}
