export * from './codec/index.js';
export { createDoorbells, Doorbell, type Doorbells } from './transport/doorbell.js';
export type { FrameReceiver, Link } from './transport/link.js';
export { Poller } from './transport/poller.js';
export { QueueProducer } from './transport/queue-producer.js';
export { FRAME_HEAD_BYTES } from './transport/ring-layout.js';
export { createSharedQueue, type QueueThreads, SharedQueue } from './transport/shared-queue.js';
