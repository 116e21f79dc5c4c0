/** Decides what runs when. A *round* of a case runs each of its contenders once. */
import { sum } from './measure.js';
import { jobOf } from './modes.js';

/**
 * Yields each case's result. Every case gets one round, and more while its share of the remaining time lasts, so a slow
 * machine gives fewer samples rather than a longer run. The long cases go first, since their time is the least certain.
 *
 * @param plan `{ mode, rounds, launch(benchCase, contender), now() }`; `rounds`, if given, overrides the budget
 */
export async function* runCases(cases, plan) {
  const deadline = plan.now() + plan.mode.budgetSeconds * 1000;
  const waiting = [...cases.filter((each) => each.long), ...cases.filter((each) => !each.long)];
  while (waiting.length > 0) {
    const share = weightOf(waiting[0]) / sum(waiting.map(weightOf));
    yield await runCase(waiting.shift(), plan, (deadline - plan.now()) * share);
  }
}

function weightOf({ roundSeconds, contenders }) {
  return roundSeconds ?? Object.keys(contenders).length;
}

async function runCase(benchCase, { mode, rounds, launch, now }, allowanceMs) {
  const contenders = Object.keys(benchCase.contenders).map((name) => ({ name, samples: [] }));
  const start = now();
  const wantsAnother = (done) => {
    if (rounds !== undefined) return done < rounds;
    // To the nearest round: later cases make up for the difference.
    return !benchCase.long && done < mode.rounds && ((now() - start) / done) * (done + 0.5) <= allowanceMs;
  };

  let round = 0;
  do {
    // Each round starts with another contender, so that none always follows the same one.
    for (const turn of contenders.keys()) {
      const contender = contenders[(round + turn) % contenders.length];
      if (contender.failed || contender.absent) continue;
      const { sample, ...failure } = await launch(benchCase, contender.name);
      if (sample) contender.samples.push(sample);
      else Object.assign(contender, failure, { samples: [] });
    }
  } while (wantsAnother(++round));

  const { name, group, title, metric, also = [], goals = [] } = benchCase;
  return { name, group, title, about: benchCase.about(jobOf(benchCase, mode)), metric, also, goals, contenders };
}
