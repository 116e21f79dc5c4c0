/**
 * Every case, in the order of the report. A case has:
 *
 * - `name`, `title`, and `about(job)`, which says what one batch does
 * - `size`, the job's numbers, and `quick`, those that differ in a quick run
 * - `contenders`: by name, functions from the job to a sample (harness/measure.js). The first is compared with the rest
 * - `metric`, and `also` for more columns (report/metrics.js); `goals` (report/verdicts.js)
 * - to appear in docs/performance.md (report/summary-page.js): `headline`, for its goals; `cell`, its place in the table
 *   of interfaces; `costs`, single figures
 * - if needed: `long`, to run it only once; `limitSeconds` for each process
 */

import { ACTORS } from './actors.js';
import { ASKS } from './asks.js';
import { CLUSTER } from './cluster.js';
import { ENTITIES } from './entities.js';
import { FOOTPRINT } from './footprint.js';
import { INTERFACE_CASES } from './interfaces.js';
import { PLACEMENT } from './placement.js';
import { POOLING } from './pools.js';
import { PROCESSES } from './processes.js';
import { SCALE } from './scale.js';
import { TELLS } from './tells.js';
import { THREADS } from './threads.js';
import { TRACING } from './tracing.js';
import { VALUES } from './values.js';

export const CASES = [
  ...ASKS,
  ...POOLING,
  ...PROCESSES,
  ...TELLS,
  ...VALUES,
  ...ACTORS,
  ...PLACEMENT,
  ...FOOTPRINT,
  ...INTERFACE_CASES,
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

/** The case of this name or, for a name that ends in `*`, all that begin with the rest of it; or the `headline` cases. */
export function casesMatching(pattern) {
  if (pattern === 'headline') return CASES.filter(({ headline }) => headline);
  const found = pattern.endsWith('*') ? CASES.filter(({ name }) => name.startsWith(pattern.slice(0, -1))) : [];
  return found.length > 0 ? found : [caseNamed(pattern)];
}

/** The case with only these peers, beside its first contender and those that its goals are about. */
export function narrowedTo(peers, benchCase) {
  const { contenders, goals = [] } = benchCase;
  const kept = [Object.keys(contenders)[0], ...goals.flatMap(({ of = [] }) => of), ...peers];
  return {
    ...benchCase,
    contenders: Object.fromEntries(Object.entries(contenders).filter(([name]) => kept.includes(name))),
    goals: goals
      .map((goal) => ({ ...goal, versus: goal.versus?.filter((name) => kept.includes(name)) }))
      .filter(({ versus }) => versus?.length !== 0),
  };
}
