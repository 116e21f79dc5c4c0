export * from './codec/index.js';
export { createDoorbells, Doorbell, type Doorbells } from './doorbell.js';
export { FRAME_HEAD_BYTES } from './layout.js';
export { createLinkEnds, type FrameReceiver, type Link, type LinkEnd } from './link.js';
export { Switchboard } from './switchboard.js';
