export type { Probe, Received } from './probe.js';
export { TestKit, type TestKitOptions, type TestStore } from './test-kit.js';
