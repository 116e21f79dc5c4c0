/**
 * What a worker is running, in shared memory, so that the main thread can name it when the worker hangs or has died.
 *
 *   word 0    BEAT      changes as long as the thread gets on; 0 until it has started
 *   word 1    CURRENT   the label whose code is on the stack, or 0
 *   word 2    LOADING   how many modules are being imported
 *   labels    IN_PROGRESS word, STARTING word, text length word, the actor's creator and serial, then "stem\nmethod"
 *
 * The worker writes all of it, with plain stores: the reader looks only when nothing has changed for a long time.
 * Labels are cached, so a message to an actor that ran lately, or to a sibling of one, writes no text.
 */
import { type Address, actorId, pathOf, stemHash } from '../actor/address.js';
import { type Method, STARTING } from '../actor/method.js';
import type { Beacon } from '../actor/venue.js';
import type { Sighting } from '../system/runtime.js';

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

/** Guesses. Label 0 is the header. Work past the second number goes unlisted. */
const CACHED_LABELS = 128;
const AWAITING_LABELS = 64;
const LABELS = 1 + CACHED_LABELS + AWAITING_LABELS;

export function createBeaconBuffer(): SharedArrayBuffer {
  return new SharedArrayBuffer(LABELS * LABEL_WORDS * 4);
}

export class BeaconWriter implements Beacon {
  readonly #words: Int32Array;
  readonly #bytes: Buffer;
  readonly #floats: Float64Array;
  readonly #stems: string[] = new Array(LABELS).fill('');
  readonly #methods: (Method | undefined)[] = new Array(LABELS).fill(undefined);
  #lastActor: Address | undefined;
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

  enter(actor: Address, method: Method): number {
    if (actor !== this.#lastActor || method !== this.#lastMethod) this.#prepare(actor, method);
    const previous = this.#words[CURRENT]!;
    this.#words[CURRENT] = this.#lastLabel;
    this.beat();
    return previous;
  }

  leave(previous: number): void {
    this.#words[CURRENT] = previous;
  }

  begin(actor: Address, method: Method): number {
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

  #prepare(actor: Address, method: Method): void {
    this.#lastActor = actor;
    this.#lastMethod = method;
    this.#lastLabel = 1 + ((stemHash(actor.stem) + method.id * 31) & (CACHED_LABELS - 1));
    this.#show(this.#lastLabel, actor, method);
  }

  #show(label: number, { creator, serial, stem }: Address, method: Method): void {
    if (this.#stems[label] !== stem || this.#methods[label] !== method) this.#write(label, stem, method);
    this.#words[label * LABEL_WORDS + CREATOR] = creator;
    this.#floats[(label * LABEL_WORDS + SERIAL) >> 1] = serial;
  }

  #write(label: number, stem: string, method: Method): void {
    const index = label * LABEL_WORDS;
    const text = `${stem}\n${method.name}`;
    this.#stems[label] = stem;
    this.#methods[label] = method;
    this.#words[index + IS_START] = Number(method === STARTING);
    this.#words[index + TEXT_BYTES] = this.#bytes.write(text, index * 4 + TEXT_OFFSET, LABEL_WORDS * 4 - TEXT_OFFSET);
  }
}

export class BeaconReader {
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

  /** The code on the stack; or, if that is not known, the work that awaits. */
  sightings(): Sighting[] {
    const current = Atomics.load(this.#words, CURRENT);
    if (current !== 0) return [this.#read(current)];
    return Array.from({ length: AWAITING_LABELS }, (_, index) => 1 + CACHED_LABELS + index)
      .filter((label) => Atomics.load(this.#words, label * LABEL_WORDS + IN_PROGRESS) === 1)
      .map((label) => this.#read(label));
  }

  #read(label: number): Sighting {
    const index = label * LABEL_WORDS;
    const text = Buffer.from(this.#words.buffer, index * 4 + TEXT_OFFSET, this.#words[index + TEXT_BYTES]).toString();
    const [stem = '', method = '…'] = text.split('\n');
    const serial = new Float64Array(this.#words.buffer)[(index + SERIAL) >> 1]!;
    const id = actorId(this.#words[index + CREATOR]!, serial);
    return { id, actor: pathOf(stem, serial), method, starting: this.#words[index + IS_START] === 1 };
  }
}
