/**
 * What a worker is running, in shared memory, so that the main thread can name it when the worker hangs or has died.
 *
 *   word 0    BEAT      changes while the thread makes progress; 0 until it has started
 *   word 1    CURRENT   the label whose code is on the stack, or 0
 *   word 2    LOADING   how many modules are being imported
 *   labels    IN_PROGRESS, IS_START and TEXT_BYTES, the actor's creator and serial, then "basePath\nmethod"
 *
 * The worker writes all of it, with plain stores: the reader looks only when nothing has changed for a long time.
 * Labels are cached, so a message to an actor that ran lately, or to a sibling of one, writes no text.
 */
import type { Heartbeat } from '../dispatch/heartbeat.js';
import { type ActorName, actorId, basePathHash, pathOf } from '../protocol/address.js';
import { type Method, STARTING } from '../protocol/method.js';
import type { RunningHandler } from '../system/environment.js';

const BEAT = 0;
const CURRENT = 1;
const LOADING = 2;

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
  readonly #basePaths: string[] = new Array(LABELS).fill('');
  readonly #methods: (Method | undefined)[] = new Array(LABELS).fill(undefined);
  #lastActor: ActorName | undefined;
  #lastMethod: Method | undefined;
  #lastLabel = 0;
  readonly #free = Array.from({ length: AWAITING_LABELS }, (_, index) => LABELS - 1 - index);

  constructor(buffer: SharedArrayBuffer) {
    this.#words = new Int32Array(buffer);
    this.#floats = new Float64Array(buffer);
    this.#bytes = Buffer.from(buffer);
  }

  beat(): void {
    this.#words[BEAT] = (this.#words[BEAT]! + 2) | 1;
  }

  countLoading(change: 1 | -1): void {
    this.#words[LOADING]! += change;
    this.beat();
  }

  enter(actor: ActorName, method: Method): number {
    if (actor !== this.#lastActor || method !== this.#lastMethod) this.#prepare(actor, method);
    const previous = this.#words[CURRENT]!;
    this.#words[CURRENT] = this.#lastLabel;
    this.beat();
    return previous;
  }

  leave(previous: number): void {
    this.#words[CURRENT] = previous;
  }

  begin(actor: ActorName, method: Method): number {
    const label = this.#free.pop();
    if (label === undefined) return 0;
    this.#show(label, actor, method);
    this.#words[label * LABEL_WORDS + IN_PROGRESS] = 1;
    return label;
  }

  end(label: number): void {
    if (label === 0) return;
    this.#words[label * LABEL_WORDS + IN_PROGRESS] = 0;
    this.#free.push(label);
  }

  #prepare(actor: ActorName, method: Method): void {
    this.#lastActor = actor;
    this.#lastMethod = method;
    this.#lastLabel = 1 + ((basePathHash(actor.basePath) + method.id * 31) & (CACHED_LABELS - 1));
    this.#show(this.#lastLabel, actor, method);
  }

  #show(label: number, { creator, serial, basePath }: ActorName, method: Method): void {
    if (this.#basePaths[label] !== basePath || this.#methods[label] !== method) this.#write(label, basePath, method);
    this.#words[label * LABEL_WORDS + CREATOR] = creator;
    this.#floats[(label * LABEL_WORDS + SERIAL) >> 1] = serial;
  }

  #write(label: number, basePath: string, method: Method): void {
    const index = label * LABEL_WORDS;
    const text = `${basePath}\n${method.name}`;
    this.#basePaths[label] = basePath;
    this.#methods[label] = method;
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
    const current = Atomics.load(this.#words, CURRENT);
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
