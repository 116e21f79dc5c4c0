import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { parseString } from 'corecast/hocon';
import { TestKit } from 'corecast/testkit';
import { onTestFinished } from 'vitest';
import { Tray } from '../runtime/harness.js';

const BASE_CONFIG = `
  left.thread-pool-executor.fixed-pool-size = 1
  right.thread-pool-executor.fixed-pool-size = 1
  pinned.type = PinnedDispatcher
`;

export const PROPAGATION = 'corecast.context-propagation = on\n';

/** A kit that ends with the test. Its `logs` has each record's fields, with `level` and `message`. */
export async function ownKit(config = '', options = {}) {
  const logs = new Tray();
  const write = (level) => [level, (fields, message) => logs.add({ level, message, ...fields })];
  const logger = Object.fromEntries(['debug', 'info', 'warn', 'error'].map(write));
  const kit = await TestKit.start({ config: parseString(`${BASE_CONFIG}\n${config}`), logger, ...options });
  onTestFinished(() => kit[Symbol.asyncDispose]());
  return { kit, system: kit.system, logs };
}

export async function settledStats(kit) {
  await kit.settle();
  return kit.system.stats();
}

/** Stats have no event, so this asks until they are as wanted. On a loaded machine any thread may be late. */
export async function statsWhere(system, holds) {
  for (; ; await setImmediate()) {
    const stats = await system.stats();
    if (holds(stats)) return stats;
  }
}

/** With an account from every thread that was taken after this call. */
export async function freshStats(system) {
  const allAnswered = ({ threads }) => threads.every(({ ageMs }) => ageMs === 0);
  await statsWhere(system, allAnswered);
  return statsWhere(system, allAnswered);
}

export const classOf = (stats, name) => stats.classes.find(({ className }) => className === name);
export const threadOf = (stats, id) => stats.threads.find(({ dispatcher }) => dispatcher === id);
export const dispatcherOf = (stats, id) => stats.dispatchers.find(({ dispatcher }) => dispatcher === id);

export function times(count, action) {
  return Array.from({ length: count }, (_, index) => action(index));
}

export function scratchFile(name) {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-observe-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return join(directory, name);
}
