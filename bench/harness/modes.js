/** `budgetSeconds` is for the whole run; the two times in milliseconds are for each process. */
export const MODES = {
  full: { name: 'full', budgetSeconds: 600, rounds: 5, warmUpMs: 1200, measureMs: 400 },
  quick: { name: 'quick', budgetSeconds: 0, rounds: 1, warmUpMs: 60, measureMs: 120 },
};

/** What a contender is called with: the mode's times, and the case's sizes, which may override them. */
export function jobOf(benchCase, { name, warmUpMs, measureMs }) {
  return { warmUpMs, measureMs, ...benchCase.size, ...(name === 'quick' && benchCase.quick) };
}
