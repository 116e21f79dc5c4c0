export * from './codec/index.js';
export { createDoorbells, Doorbell, type Doorbells } from './doorbell.js';
export { Lane } from './lane.js';
export { FRAME_HEAD_BYTES } from './layout.js';
export type { FrameReceiver, Link } from './link.js';
export { createSharedQueue, type QueueThreads, SharedQueue } from './shared-queue.js';
export { Switchboard } from './switchboard.js';
