import { FAULTS } from './counters.js';

const MIB = 2 ** 20;
/** Growth that still counts as flat. A thread's rings alone, kept for each kill, would be well above it. */
const ALLOWED_GROWTH = {
  // V8 doubles the young generation of a busy thread for minutes on end, so this one is judged by its parts.
  'resident set': Infinity,
  'memory outside two heaps': 24 * MIB,
  'live main heap': MIB,
  'live steady heap': MIB,
};
/** In a shorter run, warming up cannot be told from a leak. */
const KILLS_TO_JUDGE_MEMORY = 100;

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const quantile = (numbers, share) => numbers.toSorted((a, b) => a - b)[Math.ceil(numbers.length * share) - 1];
const median = (numbers) => quantile(numbers, 0.5);
const inMib = (bytes) => (bytes / MIB).toFixed(1);

/** Prints the figures, and returns what went wrong. */
export function report({ kills, deaths, samples, counters, seconds, aimMs }) {
  console.log(`${kills.length} kills in ${seconds.toFixed(0)} s, on Node ${process.versions.node}`);
  if (deaths > kills.length) console.log(`${deaths - kills.length} more threads died unasked`);
  console.log(`${sum(counters.handled.all())} messages checked, ${sum(counters.answered.all())} asks answered`);
  printRecovery(kills, aimMs);
  const grown = checkMemory(samples, kills.length >= KILLS_TO_JUDGE_MEMORY);
  console.log('\nFaults');
  for (const [index, kind] of FAULTS.entries()) printRow(kind, [counters.faults.get(index)]);
  return [...FAULTS.filter((_, index) => counters.faults.get(index) > 0), ...grown];
}

function printRecovery(kills, aimMs) {
  console.log(`\nFrom a kill to the next answered ask, in ms (the aim is under ${aimMs})`);
  printRow('', ['kills', 'median', 'p95', 'max']);
  for (const label of [...new Set(kills.map((kill) => kill.label)), 'all']) {
    const times = kills.filter((kill) => label === 'all' || kill.label === label).map((kill) => kill.recoveryMs);
    printRow(label, [times.length, ...[0.5, 0.95, 1].map((share) => quantile(times, share).toFixed(0))]);
  }
}

/** The first quarter of the run is left out as warm-up. */
function checkMemory(samples, judged) {
  console.log(
    `\nMemory after a collection, in MiB: the median of each quarter${judged ? '' : ' (too short to judge)'}`,
  );
  const quarters = [0, 1, 2, 3].map((index) => {
    return samples.slice(Math.floor((index * samples.length) / 4), Math.ceil(((index + 1) * samples.length) / 4));
  });
  return Object.entries(ALLOWED_GROWTH).flatMap(([name, allowed]) => {
    const medians = quarters.map((quarter) => median(quarter.map((sample) => sample[name])));
    printRow(name, medians.map(inMib));
    return judged && medians[3] - medians[1] > allowed ? [`the ${name} grew`] : [];
  });
}

function printRow(label, cells) {
  console.log(`  ${label.padEnd(28)}${cells.map((cell) => String(cell).padStart(8)).join('')}`);
}
