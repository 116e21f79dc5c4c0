/** What the tests of refs and of children share. */
import { Cluster } from 'corecast/cluster';
import { onTestFinished } from 'vitest';
import { Collector } from '../../fixtures/system.js';
import { Clerk, Money } from './actors.js';
import { Agent, Kin, Overdrawn } from './agents.js';
import { newCluster } from './harness.js';

export const TYPES = { types: [Agent, Clerk, Kin, Money, Overdrawn] };

/** Joins a member for each letter, and then gives the function that joins more. */
export async function members(nats, letters, config = '') {
  const join = newCluster(nats, TYPES, config);
  const joined = [];
  for (const letter of letters) joined.push(await join(letter));
  return [...joined, join];
}

/** Has a system that has left join again, as the same member. */
export function rejoin({ system }) {
  return Cluster.join(system, TYPES);
}

/** Holds whoever asks `ref.ask.pass()` until it is opened. */
export function gate(system) {
  const arrivals = new Collector();
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  onTestFinished(() => open());
  const pass = () => {
    arrivals.add(true);
    return opened;
  };
  return { ref: system.expose({ pass }), reached: () => arrivals.find(), open: () => open() };
}

export function said(log, line) {
  return log.find((item) => item === line);
}

/** An entity that the first of the systems finds on that member. */
export async function entityOn(system, member, type = Agent) {
  for (let id = 0; ; id++) {
    const ref = system.entity(type, String(id));
    if ((await ref.ask.where()) === member) return ref;
  }
}
