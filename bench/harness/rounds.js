/** Decides what runs when. A *round* of a case runs each of its contenders once. */
import { jobOf } from './modes.js';

/**
 * Yields each case's result once it has had its last round. Every case gets one round. The rest of the budget goes to
 * more rounds, so a slow machine gives fewer samples rather than a longer run.
 *
 * @param plan `{ mode, rounds, launch(benchCase, contender), now() }`; `rounds`, if given, overrides the budget
 */
export async function* runCases(cases, plan) {
  const { mode, rounds, now } = plan;
  const deadline = now() + mode.budgetSeconds * 1000;
  const waiting = cases.map((benchCase) => ({
    benchCase,
    contenders: Object.keys(benchCase.contenders).map((name) => ({ name, samples: [] })),
    done: 0,
    roundMs: 0,
  }));
  const isFinished = ({ benchCase, done, roundMs }) => {
    if (rounds !== undefined) return done === rounds;
    return done > 0 && (benchCase.long || done === mode.rounds || now() + roundMs > deadline);
  };

  while (waiting.length > 0) {
    const progress = rounds === undefined ? waiting.toSorted(byUrgency)[0] : waiting[0];
    const start = now();
    await runRound(progress, plan.launch);
    progress.roundMs = now() - start;
    for (const finished of waiting.filter(isFinished)) {
      waiting.splice(waiting.indexOf(finished), 1);
      yield resultOf(finished, mode);
    }
  }
}

/** First rounds, then the cases with goals, then the rest. Within each: the fewest rounds, and then headline cases. */
function byUrgency(a, b) {
  const tierOf = ({ benchCase, done }) => (done === 0 ? 0 : benchCase.goals ? 1 : 2);
  const rankOf = ({ benchCase }) => (benchCase.headline ? 0 : 1);
  return tierOf(a) - tierOf(b) || a.done - b.done || rankOf(a) - rankOf(b);
}

async function runRound(progress, launch) {
  const { benchCase, contenders, done } = progress;
  // Each round starts with another contender, so that none always follows the same one.
  for (const turn of contenders.keys()) {
    const contender = contenders[(done + turn) % contenders.length];
    if (contender.failed || contender.absent) continue;
    const { sample, ...failure } = await launch(benchCase, contender.name);
    if (sample) contender.samples.push(sample);
    else Object.assign(contender, failure, { samples: [] });
  }
  progress.done++;
}

function resultOf({ benchCase, contenders }, mode) {
  const { name, group, title, metric, also = [], goals = [] } = benchCase;
  return { name, group, title, about: benchCase.about(jobOf(benchCase, mode)), metric, also, goals, contenders };
}
