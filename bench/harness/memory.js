import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

let collect;

/** What the calling thread holds after a full collection, on its heap and in buffers. */
export function liveBytes() {
  if (collect === undefined) {
    // Set here, so that a contender can be run directly with no flag.
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc');
  }
  collect();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
