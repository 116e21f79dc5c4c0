/** What a task's thread measures of itself, around a task that is a sample. */
import { performance } from 'node:perf_hooks';
import type { Heap } from '../../base/heap.js';

export interface TaskUsage extends Heap {
  readonly busyMs: number;
}

/** Returns the function that ends the measurement. */
export function measureUsage(): () => TaskUsage {
  const atStart = performance.eventLoopUtilization();
  return () => {
    const busyMs = Math.max(0, performance.eventLoopUtilization(atStart).active);
    const { used_heap_size, heap_size_limit } = process.getBuiltinModule('node:v8').getHeapStatistics();
    return { busyMs, heapBytes: used_heap_size, heapLimitBytes: heap_size_limit };
  };
}
