export type { Probe, Received } from './probe.js';
export { TestKit, type TestKitOptions } from './test-kit.js';
