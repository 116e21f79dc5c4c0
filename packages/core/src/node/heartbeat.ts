/**
 * What a worker is running, in shared memory, so that the main thread can name it when the worker hangs or has died.
 *
 *   word 0    BEAT      changes while the thread makes progress; 0 until it has started. Its low byte is the label whose
 *                       code is on the stack, or 0
 *   word 1    LOADING   how many modules are being imported
 *   labels    IN_PROGRESS, IS_START and TEXT_BYTES, the actor's creator and serial, then "basePath\nmethod"
 *
 * The worker writes all of it, with plain stores: the reader looks only when nothing has changed for a long time.
 * Labels are cached, so a message to an actor that ran lately, or to a sibling of one, writes no text.
 */
import type { Heartbeat, RunningActor } from '../dispatch/heartbeat.js';
import { actorId, pathOf } from '../protocol/address.js';
import { type Method, STARTING, UNNUMBERED } from '../protocol/method.js';
import type { ChildSpec } from '../protocol/props.js';
import type { RunningHandler } from '../system/environment.js';

const BEAT = 0;
const LOADING = 1;

const LABEL_MASK = 0xff;
/** The count of beats is odd, so that it is never 0. */
const FIRST_BEAT = 0x100;
const BEAT_MASK = 0x3fffff00;

const IN_PROGRESS = 0;
const IS_START = 1;
const TEXT_BYTES = 2;
const CREATOR = 3;
/** A float64, in two words. */
const SERIAL = 4;
const TEXT_OFFSET = 24;
const LABEL_WORDS = 128;

/** Both numbers are guesses. Label 0 is the header. Awaiting handlers beyond the second number are not listed. */
const CACHED_LABELS = 128;
const AWAITING_LABELS = 64;
const LABELS = 1 + CACHED_LABELS + AWAITING_LABELS;

export function createHeartbeatBuffer(): SharedArrayBuffer {
  return new SharedArrayBuffer(LABELS * LABEL_WORDS * 4);
}

export class HeartbeatWriter implements Heartbeat {
  readonly #words: Int32Array;
  readonly #bytes: Buffer;
  readonly #floats: Float64Array;
  /** For each label, the ids of the path and of the method that it shows. */
  readonly #shown = new Array<number>(2 * LABELS).fill(-1);
  #beats = FIRST_BEAT;
  #current = 0;
  readonly #free = Array.from({ length: AWAITING_LABELS }, (_, index) => LABELS - 1 - index);

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer);
    this.#floats = new Float64Array(buffer);
    this.#bytes = Buffer.from(buffer);
  }

  beat(): void {
    this.#beats = (this.#beats + 2 * FIRST_BEAT) & BEAT_MASK;
    this.#words[BEAT] = this.#beats | this.#current;
  }

  countLoading(change: 1 | -1): void {
    this.#words[LOADING]! += change;
    this.beat();
  }

  enter(actor: RunningActor, method: Method): number {
    const previous = this.#current;
    this.#current = 1 + ((actor.spec.pathId + method.id * 31) & (CACHED_LABELS - 1));
    this.#show(this.#current, actor, method);
    this.beat();
    return previous;
  }

  leave(previous: number): void {
    this.#current = previous;
    this.#words[BEAT] = this.#beats | previous;
  }

  begin(actor: RunningActor, method: Method): number {
    const label = this.#free.pop();
    if (label === undefined) return 0;
    this.#show(label, actor, method);
    this.#words[label * LABEL_WORDS + IN_PROGRESS] = 1;
    // The watchdog warns once until the beat changes, and its last warning may not have listed this handler.
    this.beat();
    return label;
  }

  end(label: number): void {
    if (label === 0) return;
    this.#words[label * LABEL_WORDS + IN_PROGRESS] = 0;
    this.#free.push(label);
  }

  #show(label: number, { spec, serial }: RunningActor, method: Method): void {
    const shown = this.#shown;
    if (shown[2 * label] !== spec.pathId || shown[2 * label + 1] !== method.id) this.#write(label, spec, method);
    this.#floats[(label * LABEL_WORDS + SERIAL) >> 1] = serial;
  }

  #write(label: number, { basePath, pathId, props }: ChildSpec, method: Method): void {
    const index = label * LABEL_WORDS;
    const text = `${basePath}\n${method.name}`;
    this.#shown[2 * label] = pathId;
    this.#shown[2 * label + 1] = method.id === UNNUMBERED ? -1 : method.id;
    this.#words[index + CREATOR] = props.creator;
    this.#words[index + IS_START] = Number(method === STARTING);
    this.#words[index + TEXT_BYTES] = this.#bytes.write(text, index * 4 + TEXT_OFFSET, LABEL_WORDS * 4 - TEXT_OFFSET);
  }
}

export class HeartbeatReader {
  readonly #words: Int32Array;

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer);
  }

  get beat(): number {
    return Atomics.load(this.#words, BEAT);
  }

  get loading(): boolean {
    return Atomics.load(this.#words, LOADING) > 0;
  }

  /** The handler that is on the stack, or else the handlers that are awaiting. */
  runningHandlers(): RunningHandler[] {
    const current = this.beat & LABEL_MASK;
    if (current !== 0) return [this.#read(current)];
    return Array.from({ length: AWAITING_LABELS }, (_, index) => 1 + CACHED_LABELS + index)
      .filter((label) => Atomics.load(this.#words, label * LABEL_WORDS + IN_PROGRESS) === 1)
      .map((label) => this.#read(label));
  }

  #read(label: number): RunningHandler {
    const index = label * LABEL_WORDS;
    const text = Buffer.from(this.#words.buffer, index * 4 + TEXT_OFFSET, this.#words[index + TEXT_BYTES]).toString();
    const [basePath = '', method = '…'] = text.split('\n');
    const serial = new Float64Array(this.#words.buffer)[(index + SERIAL) >> 1]!;
    const id = actorId(this.#words[index + CREATOR]!, serial);
    return { id, actor: pathOf(basePath, serial), method, starting: this.#words[index + IS_START] === 1 };
  }
}
