import { currentCall } from 'corecast';
import { burn } from '../workloads/tasks.js';

/** Like `occupy` of workloads/tasks.js, but it ends when its caller gives up. */
export function occupy(ms) {
  const end = performance.now() + ms;
  while (performance.now() < end) {
    currentCall().throwIfCancelled();
    burn(100);
  }
  return ms;
}
