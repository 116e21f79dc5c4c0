import { totalmem } from 'node:os';
import { resourceLimits } from 'node:worker_threads';
import type { Heap } from '../base/heap.js';

const MiB = 2 ** 20;
/** The old generation's least share of a heap that Node has sized. */
const OLD_SHARE = 0.9;

export function heap(): Heap {
  // The module is loaded here, since few threads need it and an import would delay the start of all.
  const v8 = process.getBuiltinModule('node:v8');
  const { used_heap_size, heap_size_limit, external_memory } = v8.getHeapStatistics();
  const young = v8.getHeapSpaceStatistics().filter(({ space_name }) => space_name.startsWith('new_'));
  return {
    heapBytes: used_heap_size,
    heapLimitBytes: heap_size_limit,
    capacity: {
      oldGenerationBytes: Math.min(heap_size_limit, oldGenerationBytes() ?? OLD_SHARE * heap_size_limit),
      youngBytes: young.reduce((sum, { space_used_size }) => sum + space_used_size, 0),
      externalBytes: external_memory,
      spareProcessBytes: Math.min(totalmem(), process.constrainedMemory() || Infinity) - process.memoryUsage.rss(),
    },
  };
}

/** V8 reports only the sum of its generations. The flag overrides a worker's limit, and its last use counts. */
function oldGenerationBytes(): number | undefined {
  const options = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  const flag = [...options.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1];
  const megabytes = Number(flag) || resourceLimits.maxOldGenerationSizeMb;
  return megabytes && megabytes * MiB;
}
