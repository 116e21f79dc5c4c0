/**
 * Every case, in the order of the report. A case has:
 *
 * - `name`, `title`, and `about(job)`, which says what one batch does
 * - `size`, the job's numbers, and `quick`, those that differ in a quick run
 * - `contenders`: by name, functions from the job to a sample (harness/measure.js). The first is compared with the rest
 * - `metric`, and `also` for more columns (report/metrics.js); `goals` (report/verdicts.js)
 * - if needed: `roundSeconds`, a guess that sets its share of the run, by default one for each contender; `long`, to run
 *   it first and once; `limitSeconds` for each process; `nodeFlags`
 */
import { ACTORS } from './actors.js';
import { CLUSTER } from './cluster.js';
import { ENTITIES } from './entities.js';
import { FOOTPRINT } from './footprint.js';
import { MESSAGES } from './messages.js';
import { POOLING } from './pools.js';
import { SCALE } from './scale.js';
import { THREADS } from './threads.js';
import { TRACING } from './tracing.js';

export const CASES = [
  ...MESSAGES,
  ...ACTORS,
  ...POOLING,
  ...FOOTPRINT,
  ...THREADS,
  ...SCALE,
  ...ENTITIES,
  ...TRACING,
  ...CLUSTER,
];

export function caseNamed(name) {
  const found = CASES.find((each) => each.name === name);
  if (found) return found;
  throw new Error(`There is no case "${name}". The cases are ${CASES.map((each) => each.name).join(', ')}`);
}
