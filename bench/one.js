/** Runs one contender of one case in this process, and prints the outcome as a line of JSON. */
import { parseArgs } from 'node:util';
import { caseNamed } from './cases/index.js';
import { Absent } from './harness/absent.js';
import { jobOf, MODES } from './harness/modes.js';
import { measurePace } from './workloads/tasks.js';

const USAGE = 'Usage: node [--cpu-prof] bench/one.js CASE [CONTENDER] [--quick] [--set SIZE=NUMBER]...';

function overridesOf(settings, job) {
  return settings.map((setting) => {
    const [key, value] = setting.split('=');
    if (typeof job[key] === 'number' && value && Number(value) >= 0) return [key, Number(value)];
    const keys = Object.keys(job).filter((each) => typeof job[each] === 'number');
    throw new Error(`--set takes SIZE=NUMBER, and this case's sizes are ${keys.join(', ')}`);
  });
}

function readCommandLine() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { quick: { type: 'boolean' }, set: { type: 'string', multiple: true }, pace: { type: 'string' } },
  });
  const benchCase = caseNamed(positionals[0] ?? '');
  const names = Object.keys(benchCase.contenders);
  const name = positionals[1] ?? names[0];
  if (!names.includes(name)) throw new Error(`The contenders of ${benchCase.name} are ${names.join(', ')}`);
  const job = jobOf(benchCase, values.quick ? MODES.quick : MODES.full);
  const overrides = Object.fromEntries(overridesOf(values.set ?? [], job));
  const pace = Number(values.pace) || measurePace();
  return () => benchCase.contenders[name]({ ...job, ...overrides, pace });
}

let run;
try {
  run = readCommandLine();
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exit(2);
}

try {
  console.log(JSON.stringify({ sample: await run() }));
} catch (error) {
  if (error instanceof Absent) {
    console.log(JSON.stringify({ absent: error.message }));
  } else {
    console.error(error);
    process.exitCode = 1;
  }
}
// The contender may have left threads running.
process.stdout.write('', () => process.exit());
