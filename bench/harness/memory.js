import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** What the calling thread holds after a full collection, on its heap and in buffers. */
export function liveBytes() {
  // Set here, so that a contender can be run directly with no flag.
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}
