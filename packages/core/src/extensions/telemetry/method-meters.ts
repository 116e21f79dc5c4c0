/**
 * One thread's samples of how long each method keeps it busy, in shared memory. It is laid out and written as `meters.ts` says.
 *
 *   header   how many rows are in use
 *   rows     for each: the five fields of `MethodSamples`; then the class's name and the method's
 */

const SAMPLES = 0;
const SAMPLED_MS = 1;
const REPRESENTED = 2;
const REPRESENTED_MS = 3;
const BEGUN = 4;
const FIELDS = 5;
const HEADER_BYTES = 8;
/** A name is one byte of length, followed by UTF-8. */
const NAME_BYTES = 128;
const ROW_BYTES = FIELDS * 8 + 2 * NAME_BYTES;

/** Past this many, the further methods of each class are counted together. */
export const MAX_METHODS_NAMED = 512;
export const OTHER_METHODS = '(other)';

export function methodTableBytes(classes: number): number {
  return HEADER_BYTES + (MAX_METHODS_NAMED + classes) * ROW_BYTES;
}

export interface MethodSamples {
  readonly className: string;
  readonly method: string;
  /** How many samples have begun, and how many of them have been timed. */
  readonly begun: number;
  readonly samples: number;
  readonly sampledMs: number;
  /** How many unsampled messages the samples stand for, and their time if each took as long as its sample. */
  readonly represented: number;
  readonly representedMs: number;
}

export class MethodMeter {
  readonly #row: Float64Array;

  constructor(row: Float64Array) {
    this.#row = row;
  }

  /** Is called before the handler, when its class counts the message too. */
  countSample(): void {
    this.#row[BEGUN]!++;
  }

  recordBusy(ms: number, weight: number): void {
    this.#row[SAMPLES]!++;
    this.#row[SAMPLED_MS]! += ms;
    this.#row[REPRESENTED]! += weight - 1;
    this.#row[REPRESENTED_MS]! += ms * (weight - 1);
  }
}

export class MethodMeters {
  readonly #buffer: SharedArrayBuffer;
  readonly #offset: number;
  readonly #count: Int32Array;
  readonly #byClass = new Map<string, Map<string, MethodMeter>>();

  constructor(buffer: SharedArrayBuffer, offset: number) {
    this.#buffer = buffer;
    this.#offset = offset;
    this.#count = new Int32Array(buffer, offset, 1);
  }

  forMethod(className: string, method: string): MethodMeter {
    const known = this.#byClass.get(className)?.get(method);
    if (known !== undefined) return known;
    const index = this.#count[0]!;
    if (index >= MAX_METHODS_NAMED && method !== OTHER_METHODS) return this.forMethod(className, OTHER_METHODS);
    for (const [position, text] of [className, method].entries()) {
      const name = this.#nameAt(index, position);
      name[0] = name.write(text, 1);
    }
    Atomics.store(this.#count, 0, index + 1);
    const meter = new MethodMeter(this.#rowAt(index));
    this.#byClass.set(className, (this.#byClass.get(className) ?? new Map()).set(method, meter));
    return meter;
  }

  /** A method keeps its index from one reading to the next. */
  read(): MethodSamples[] {
    return Array.from({ length: Atomics.load(this.#count, 0) }, (_, index) => {
      const row = this.#rowAt(index);
      return {
        className: textOf(this.#nameAt(index, 0)),
        method: textOf(this.#nameAt(index, 1)),
        begun: row[BEGUN]!,
        samples: row[SAMPLES]!,
        sampledMs: row[SAMPLED_MS]!,
        represented: row[REPRESENTED]!,
        representedMs: row[REPRESENTED_MS]!,
      };
    });
  }

  copy(): Uint8Array {
    return new Uint8Array(this.#buffer, this.#offsetOf(0), Atomics.load(this.#count, 0) * ROW_BYTES).slice();
  }

  assign(rows: Uint8Array): void {
    new Uint8Array(this.#buffer, this.#offsetOf(0)).set(rows);
    Atomics.store(this.#count, 0, rows.length / ROW_BYTES);
  }

  #offsetOf(index: number): number {
    return this.#offset + HEADER_BYTES + index * ROW_BYTES;
  }

  #rowAt(index: number): Float64Array {
    return new Float64Array(this.#buffer, this.#offsetOf(index), FIELDS);
  }

  #nameAt(index: number, position: number): Buffer {
    return Buffer.from(this.#buffer, this.#offsetOf(index) + FIELDS * 8 + position * NAME_BYTES, NAME_BYTES);
  }
}

function textOf(name: Buffer): string {
  return name.toString('utf8', 1, 1 + name[0]!);
}
