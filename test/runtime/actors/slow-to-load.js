import { isMainThread } from 'node:worker_threads';
import { until } from './board.js';

// A worker's import of this module ends only when the test allows.
if (!isMainThread && globalThis.loadingBoard !== undefined) await until(globalThis.loadingBoard, 'finish loading');

export class SlowToLoad {
  static module = import.meta.url;
  weight = 1;
}
