import type { Envelope } from '../actor/envelope.js';
import { isSystemMethod } from '../actor/method.js';
import { type Discipline, Line } from './line.js';

interface Level {
  readonly priority: number;
  readonly line: Line;
}

/** The lower priority first, and first in, first out among equals. */
export class PriorityLine implements Discipline {
  length = 0;
  bytes = 0;
  /** None is empty. The most urgent comes last, where it is cheap to remove. */
  #levels: Level[] = [];

  get first(): Envelope | undefined {
    return this.#levels.at(-1)?.line.first;
  }

  push(envelope: Envelope): void {
    const levels = this.#levels;
    // A stop in turn, or the notice of one, must follow all that was sent before it.
    const last = isSystemMethod(envelope.method);
    const priority = last ? (levels[0]?.priority ?? 0) : (envelope.terms?.priority ?? 0);
    let [low, high] = [0, levels.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (levels[middle]!.priority > priority) low = middle + 1;
      else high = middle;
    }
    if (levels[low]?.priority !== priority) levels.splice(low, 0, { priority, line: new Line() });
    levels[low]!.line.push(envelope);
    this.length++;
    this.bytes += envelope.bytes;
  }

  shift(): Envelope | undefined {
    const envelope = this.#levels.at(-1)?.line.shift();
    if (envelope !== undefined) this.#left(this.#levels.length - 1, envelope);
    return envelope;
  }

  every(matches: (envelope: Envelope) => boolean): boolean {
    return this.#levels.every(({ line }) => line.every(matches));
  }

  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    for (const [index, { line }] of this.#levels.entries()) {
      const envelope = line.extract(matches);
      if (envelope === undefined) continue;
      this.#left(index, envelope);
      return envelope;
    }
    return undefined;
  }

  sweep(): void {
    for (const { line } of this.#levels) line.sweep();
    this.#levels = this.#levels.filter(({ line }) => line.length > 0);
    this.length = this.#levels.reduce((sum, { line }) => sum + line.length, 0);
    this.bytes = this.#levels.reduce((sum, { line }) => sum + line.bytes, 0);
  }

  #left(index: number, envelope: Envelope): void {
    this.length--;
    this.bytes -= envelope.bytes;
    if (this.#levels[index]!.line.length === 0) this.#levels.splice(index, 1);
  }
}
