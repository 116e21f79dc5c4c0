import type { Envelope } from '../protocol/envelope.js';
import { FifoQueue, type MessageQueue } from './fifo-queue.js';

interface Level {
  readonly priority: number;
  readonly queue: FifoQueue;
}

/** Serves the lowest priority first, and equal priorities in the order of arrival. */
export class PriorityQueue implements MessageQueue {
  length = 0;
  bytes = 0;
  /** No level is empty. The most urgent comes last, where it is cheap to remove. */
  #levels: Level[] = [];

  get first(): Envelope | undefined {
    return this.#levels.at(-1)?.queue.first;
  }

  push(envelope: Envelope): void {
    const levels = this.#levels;
    // A system message, such as a stop in turn, must follow all that was sent before it.
    const priority = (envelope.method.isSystem ? levels[0]?.priority : envelope.headers?.priority) ?? 0;
    let [low, high] = [0, levels.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (levels[middle]!.priority > priority) low = middle + 1;
      else high = middle;
    }
    if (levels[low]?.priority !== priority) levels.splice(low, 0, { priority, queue: new FifoQueue() });
    levels[low]!.queue.push(envelope);
    this.length++;
    this.bytes += envelope.bytes;
  }

  shift(): Envelope | undefined {
    const envelope = this.#levels.at(-1)?.queue.shift();
    if (envelope !== undefined) this.#removed(this.#levels.length - 1, envelope);
    return envelope;
  }

  every(matches: (envelope: Envelope) => boolean): boolean {
    return this.#levels.every(({ queue }) => queue.every(matches));
  }

  extract(matches: (envelope: Envelope) => boolean): Envelope | undefined {
    for (const [index, { queue }] of this.#levels.entries()) {
      const envelope = queue.extract(matches);
      if (envelope === undefined) continue;
      this.#removed(index, envelope);
      return envelope;
    }
    return undefined;
  }

  sweep(): void {
    for (const { queue } of this.#levels) queue.sweep();
    this.#levels = this.#levels.filter(({ queue }) => queue.length > 0);
    this.length = this.#levels.reduce((sum, { queue }) => sum + queue.length, 0);
    this.bytes = this.#levels.reduce((sum, { queue }) => sum + queue.bytes, 0);
  }

  #removed(index: number, envelope: Envelope): void {
    this.length--;
    this.bytes -= envelope.bytes;
    if (this.#levels[index]!.queue.length === 0) this.#levels.splice(index, 1);
  }
}
