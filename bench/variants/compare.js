import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { alternate, pairedSample } from '../harness/paired.js';
import { copyWith } from './copy.js';
import { CUTS } from './cuts.js';

/** Opens the job's workload on a fresh copy for each list of cuts, in that order, and has the two take turns. */
async function duel(job, cutsOfEach) {
  const [copies, sides] = [[], []];
  try {
    for (const cuts of cutsOfEach) {
      copies.push(copyWith(cuts));
      const { open } = await import(pathToFileURL(join(copies.at(-1).folder, 'bench/corecast/traffic.js')));
      sides.push(await open(job));
    }
    return await alternate(job, sides[0].measure, sides[1].measure);
  } finally {
    for (const { system } of sides) await system.terminate();
    for (const copy of copies) copy.remove();
  }
}

/**
 * The shipped code against one variant. V8 compiles the same code a little differently each time that it is loaded, so
 * both are loaded several times, and each comes first as often as the other.
 */
export async function compare(job) {
  const cuts = CUTS[job.variant];
  const duels = [];
  while (duels.length < job.loads) {
    duels.push(await duel(job, [[], cuts]));
    duels.push((await duel(job, [cuts, []])).map((pair) => pair.toReversed()));
  }
  return pairedSample(duels);
}
