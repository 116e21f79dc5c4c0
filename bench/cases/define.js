/** Helpers for defining cases. */

export const POOLS = ['piscina', 'poolifier', 'tinypool'];

/** The ratio that counts as level with a peer. Two pools that both fill every core differ only by noise. */
export const LEVEL = 0.98;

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

/** corecast and the named peers, each driven by the same function of workloads/calls.js. */
export function callers(workload, peers) {
  const files = [['corecast', 'corecast/pool.js'], ...peers.map((peer) => [peer, `peers/${fileNameOf(peer)}.js`])];
  return Object.fromEntries(
    files.map(([name, file]) => [name, from('workloads/calls.js', workload, { load: () => load(file) })]),
  );
}

const fileNameOf = (peer) => peer.replace(/[A-Z]/g, '-$&').toLowerCase();

export function inGroup(group, cases) {
  return cases.map((each) => ({ group, ...each }));
}
