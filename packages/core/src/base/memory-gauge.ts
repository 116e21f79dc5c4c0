/** After a collection, the thread must grow by this share of its limit before the next, or one near it would do little else. */
const REGROWTH = 1 / 8;

let collect: (() => void) | undefined;

/** Tells whether a thread or a process has outgrown a limit on its memory. */
export class MemoryGauge {
  readonly #limitBytes: number;
  readonly #scope: 'thread' | 'process';
  #collectAbove: number;

  /** @param scope a thread counts its heap and its Buffers, and a process its resident memory */
  constructor(limitBytes: number, scope: 'thread' | 'process') {
    this.#limitBytes = limitBytes;
    this.#scope = scope;
    this.#collectAbove = limitBytes;
  }

  /** Garbage counts too. */
  get bytes(): number {
    if (this.#scope === 'process') return residentBytes();
    const { used_heap_size, external_memory } = process.getBuiltinModule('node:v8').getHeapStatistics();
    return used_heap_size + external_memory;
  }

  /**
   * A thread that seems to be past the limit first collects its garbage.
   * @param excludedBytes memory in use that does not count
   */
  isPastLimit(excludedBytes = 0): boolean {
    if (this.bytes - excludedBytes <= this.#collectAbove) return false;
    if (this.#scope === 'process') return true;
    collectGarbage();
    const liveBytes = this.bytes - excludedBytes;
    this.#collectAbove = Math.max(this.#limitBytes, liveBytes + REGROWTH * this.#limitBytes);
    return liveBytes > this.#limitBytes;
  }
}

/** A process that has leaked all its file descriptors cannot read this, and is due for replacement too. */
function residentBytes(): number {
  try {
    return process.memoryUsage.rss();
  } catch {
    return Infinity;
  }
}

function collectGarbage(): void {
  collect ??= globalThis.gc ?? exposeCollector();
  collect?.();
  // V8 frees Buffers in the background, and waits for that at the start of the next collection.
  collect?.();
}

/** Node has no other way to collect. Undefined on another engine, or if another thread has just cleared the flag. */
function exposeCollector(): (() => void) | undefined {
  if (process.versions.bun !== undefined) return undefined;
  const v8 = process.getBuiltinModule('node:v8');
  v8.setFlagsFromString('--expose-gc');
  const gc = process.getBuiltinModule('node:vm').runInNewContext('globalThis.gc');
  v8.setFlagsFromString('--no-expose-gc');
  return gc;
}
