export type { ActorFailure } from './failures.js';
export type { Probe, Received } from './probe.js';
export type { Replay, ReplayOptions, Step } from './replay.js';
export { TestKit, type TestKitOptions, type TestStore } from './test-kit.js';
