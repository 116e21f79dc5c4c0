/** Helpers for defining cases. */

export const POOLS = ['piscina', 'poolifier', 'tinypool'];

/** The ratio that counts as level with a peer. Two pools that both fill every core differ only by noise. */
export const LEVEL = 0.98;

export const timesFaster = (peer, atLeast) => ({ versus: [peer], atLeast });

export const count = (number) => number.toLocaleString('en-US');

const load = (file) => import(new URL(`../${file}`, import.meta.url));

/**
 * A contender that calls an export of a file under bench/. The file is imported only then, so a process loads no
 * library but the one that it measures.
 *
 * @param settings added to the job; or a function from the job to them
 */
export function from(file, name, settings) {
  return async (job) =>
    (await load(file))[name]({ ...job, ...(typeof settings === 'function' ? settings(job) : settings) });
}

/** A contender that drives the `open` of `library` by a function of workloads/calls.js. */
export const caller = (workload, library, settings) => from('workloads/calls.js', workload, { library, ...settings });

/** corecast and the named peers, each driven by the same workload. */
export function callers(workload, peers, corecastLibrary = 'corecast/pool.js') {
  const libraries = [['corecast', corecastLibrary], ...peers.map((peer) => [peer, `peers/${fileNameOf(peer)}.js`])];
  return Object.fromEntries(libraries.map(([name, library]) => [name, caller(workload, library)]));
}

const fileNameOf = (peer) => peer.replace(/[A-Z]/g, '-$&').toLowerCase();

/** @param shared fields that all the group's cases have */
export function inGroup(group, cases, shared) {
  return cases.map((each) => ({ group, ...shared, ...each }));
}
