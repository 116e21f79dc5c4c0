/**
 * An order by priority in which nothing starves. The lowest priority goes first, and equals in the order of arrival. But
 * after `MAX_OVERTAKES` entries in a row have gone ahead of the oldest, the oldest goes, so each entry's wait is bounded by
 * the number that came before it.
 *
 * The entries are in a list by arrival and, once one has arrived out of order, in a binary heap by priority too. A removed
 * entry stays in them until it comes to the front, or until such entries are the majority.
 */
import Denque from 'denque';

/** A guess: urgent work keeps most of the throughput, and the rest still moves at a useful rate. */
export const MAX_OVERTAKES = 7;

export interface FairEntry<T> {
  /** Undefined once the entry has been removed. */
  value: T | undefined;
  readonly priority: number;
  /** A number that is higher for each entry than for the last. */
  readonly arrival: number;
}

export class FairQueue<Entry extends FairEntry<unknown>> {
  length = 0;
  #byArrival = new Denque<Entry>();
  /** Undefined while the order of arrival is also the order of priority. */
  #heap: Entry[] | undefined;
  #lastPriority = -Infinity;
  #overtakes = 0;

  /** The entry whose turn it is. */
  get first(): Entry | undefined {
    return this.#overtakes < MAX_OVERTAKES ? this.mostUrgent : this.#byArrival.peekFront();
  }

  get mostUrgent(): Entry | undefined {
    return this.#heap === undefined ? this.#byArrival.peekFront() : this.#heap[0];
  }

  /** The oldest comes first. */
  *[Symbol.iterator](): Generator<Entry> {
    for (let index = 0; index < this.#byArrival.length; index++) {
      const entry = this.#byArrival.peekAt(index)!;
      if (isPresent(entry)) yield entry;
    }
  }

  push(entry: Entry): void {
    if (this.#heap !== undefined || (this.length > 0 && entry.priority < this.#lastPriority)) this.#addToHeap(entry);
    this.#lastPriority = entry.priority;
    this.#byArrival.push(entry);
    this.length++;
  }

  /** Puts entries back in their old places. The oldest of all then goes first. */
  restore(entries: readonly Entry[]): void {
    if (entries.length === 0) return;
    for (const entry of entries) this.#addToHeap(entry);
    this.#byArrival = new Denque(entries.concat(this.#byArrival.toArray()).sort((a, b) => a.arrival - b.arrival));
    this.length += entries.length;
    this.#overtakes = MAX_OVERTAKES;
  }

  /** Removes `first`, which has had its turn. */
  shift(): void {
    const entry = this.first!;
    this.#overtakes = entry === this.#byArrival.peekFront() ? 0 : this.#overtakes + 1;
    this.remove(entry);
  }

  remove(entry: Entry): void {
    entry.value = undefined;
    if (--this.length === 0) {
      this.#heap = undefined;
      this.#overtakes = 0;
    }
    if (this.#byArrival.length > 2 * this.length + 1) this.#byArrival = new Denque([...this]);
    while (this.#byArrival.length > 0 && !isPresent(this.#byArrival.peekFront()!)) this.#byArrival.shift();
    if (this.#heap === undefined) return;
    // A sorted array is a heap.
    if (this.#heap.length > 2 * this.length) this.#heap = this.#heap.filter(isPresent).sort(byUrgency);
    while (!isPresent(this.#heap[0]!)) removeRoot(this.#heap);
  }

  #addToHeap(entry: Entry): void {
    this.#heap ??= [...this];
    const heap = this.#heap;
    let index = heap.length;
    for (let parent = (index - 1) >> 1; index > 0 && byUrgency(entry, heap[parent]!) < 0; parent = (index - 1) >> 1) {
      heap[index] = heap[parent]!;
      index = parent;
    }
    heap[index] = entry;
  }
}

function isPresent({ value }: FairEntry<unknown>): boolean {
  return value !== undefined;
}

function byUrgency(a: FairEntry<unknown>, b: FairEntry<unknown>): number {
  return a.priority - b.priority || a.arrival - b.arrival;
}

/** The heap must have two entries or more. */
function removeRoot(heap: FairEntry<unknown>[]): void {
  const last = heap.pop()!;
  let index = 0;
  for (let child = 1; child < heap.length; child = 2 * index + 1) {
    if (child + 1 < heap.length && byUrgency(heap[child + 1]!, heap[child]!) < 0) child++;
    if (byUrgency(last, heap[child]!) < 0) break;
    heap[index] = heap[child]!;
    index = child;
  }
  heap[index] = last;
}
