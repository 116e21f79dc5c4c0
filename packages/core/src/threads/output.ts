/**
 * Carries what workers and task threads write to `process.stdout` and `process.stderr` to the main thread, in order.
 *
 * Node sends a worker's next write only once the main thread has answered the last, so a worker that hangs or dies keeps
 * its lines. Here each write is posted at once, and a port keeps its messages after the sender has gone. The main thread
 * does the writing, since threads that wrote to a full pipe themselves would tear each other's lines.
 *
 *   word 0   NUMBERED   how many writes have been given a number   raised before the write is posted
 *   word 1   POSTED     how many have been posted                  raised after
 *
 * The main thread loads NUMBERED, takes the writes below that number off every port, and sorts them. If one write led to
 * another, the first was posted before the second was numbered, so the second is never printed without it. The main
 * thread does this before it reads a frame too, so a line is printed before the answer that followed it.
 */
import { setImmediate } from 'node:timers';
import { MessageChannel, type MessagePort, receiveMessageOnPort } from 'node:worker_threads';

const NUMBERED = 0;
const POSTED = 1;

const STREAMS = ['stdout', 'stderr'] as const;
type StreamName = (typeof STREAMS)[number];

/** What a thread needs to send its output. It travels with `port` in the transfer list. */
export interface OutputChannel {
  readonly port: MessagePort;
  readonly counters: Int32Array;
}

interface Write {
  readonly number: number;
  readonly stream: StreamName;
  /** Without one, the thread asks to be told when the stream has taken its earlier writes. */
  readonly chunk: string | Uint8Array | undefined;
  readonly encoding: BufferEncoding | undefined;
}

/** A write, or the port of a thread that the sender has started. */
type Posted = Write | { readonly port: MessagePort };

/** Set on a thread that forwards its output. */
let upstream: OutputChannel | undefined;
/** Set on the thread that prints. All its systems share it, as they share its streams. */
let printer: Printer | undefined;

/** Makes the channel for a thread that this one is about to start. */
export function createOutputChannel(): OutputChannel {
  const { port1, port2 } = new MessageChannel();
  if (upstream !== undefined) {
    upstream.port.postMessage({ port: port1 } satisfies Posted, [port1]);
    return { port: port2, counters: upstream.counters };
  }
  printer ??= new Printer();
  printer.listen(port1);
  return { port: port2, counters: printer.counters };
}

/** Prints what other threads have written so far. It costs one load if there is nothing. */
export function printThreadOutput(): void {
  if (printer?.behind) printer.print();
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
  const post = (chunk?: Write['chunk'], encoding?: BufferEncoding): void => {
    port.postMessage({ number: Atomics.add(counters, NUMBERED, 1), stream: name, chunk, encoding } satisfies Posted);
    Atomics.add(counters, POSTED, 1);
  };
  let onTaken: (() => void) | undefined;
  port.on('message', (taken: StreamName) => taken === name && onTaken?.());

  // The stream still counts what has not been printed, so that callbacks, `drain` and `pipe` work as usual.
  stream._writev = (_chunks, callback) => {
    onTaken = callback;
    post();
  };
  stream.write = (chunk: unknown, ...rest: unknown[]): boolean => {
    const encoding = typeof rest[0] === 'string' && Buffer.isEncoding(rest[0]) ? rest[0] : undefined;
    if (typeof chunk === 'string') post(chunk, encoding);
    // Copied, since a view would be posted with the whole of its buffer.
    else if (ArrayBuffer.isView(chunk)) post(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength).slice());
    return Reflect.apply(write, stream, [chunk, ...rest]);
  };
  // Node's `end` does not pass its chunk to `write`.
  stream.end = (...args: unknown[]) => {
    const callback = args.find((arg) => typeof arg === 'function');
    if (args[0] != null && args[0] !== callback)
      stream.write(args[0] as string, args[1] === callback ? undefined : (args[1] as BufferEncoding));
    return Reflect.apply(end, stream, [callback]);
  };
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

  get behind(): boolean {
    return Atomics.load(this.counters, POSTED) !== this.#posted;
  }

  listen(port: MessagePort): void {
    this.#ports.add(port);
    port.on('message', (posted: Posted) => this.#receive(posted, port)).once('close', () => this.#ports.delete(port));
    port.unref();
  }

  print(): void {
    this.#posted = Atomics.load(this.counters, POSTED);
    const limit = Atomics.load(this.counters, NUMBERED);
    // Negative for a write that is due. The numbers wrap.
    const placeOf = ({ number }: Write): number => (number - limit) | 0;
    for (const port of this.#ports) {
      for (let next = receiveMessageOnPort(port); next !== undefined; next = receiveMessageOnPort(port)) {
        const posted: Posted = next.message;
        this.#receive(posted, port);
        if ('number' in posted && placeOf(posted) >= 0) break;
      }
    }
    const due = this.#received.filter(({ write }) => placeOf(write) < 0);
    this.#received = this.#received.filter(({ write }) => placeOf(write) >= 0);
    due.sort((a, b) => placeOf(a.write) - placeOf(b.write));
    for (const { write, from } of due) printOne(write, from);
  }

  #receive(posted: Posted, from: MessagePort): void {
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

function printOne({ stream: name, chunk, encoding }: Write, from: MessagePort): void {
  const stream = process[name];
  const taken = (): void => from.postMessage(name);
  if (chunk === undefined) {
    if (stream.writableNeedDrain) stream.write('', taken);
    else taken();
    return;
  }
  const bytes = typeof chunk === 'string' ? chunk : Buffer.from(chunk.buffer);
  stream.write(bytes, encoding, (error) => {
    // As with `console`, a reader that has gone does not end the process.
    if (error && stream.listenerCount('error') === 0) stream.once('error', () => {});
  });
}
