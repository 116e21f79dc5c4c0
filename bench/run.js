/** The benchmark's command. docs/performance.md describes the method. */
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { CASES, caseNamed } from './cases/index.js';
import { launch } from './harness/launch.js';
import { thisMachine } from './harness/machine.js';
import { MODES } from './harness/modes.js';
import { runCases } from './harness/rounds.js';
import { Store } from './report/store.js';
import { caseText, listText, showProgress, summaryText } from './report/terminal.js';
import { measurePace } from './workloads/tasks.js';

const USAGE = `Usage: npm run bench -- [options]
  --quick             small sizes and short measurements: a few minutes
  --only NAME[,NAME]  just these cases
  --rounds N          exactly this many rounds of each case, however long they take
  --write             store the results, and regenerate docs/performance.md
  --list              name the cases and their contenders`;

const machine = thisMachine();
const store = new Store(fileURLToPath(new URL('../docs', import.meta.url)), CASES);

function readCommandLine() {
  const [flag, text] = [{ type: 'boolean' }, { type: 'string' }];
  const { values } = parseArgs({
    options: { quick: flag, only: text, rounds: text, write: flag, list: flag, help: flag },
  });
  const rounds = values.rounds === undefined ? undefined : Number(values.rounds);
  if (rounds !== undefined && !(Number.isInteger(rounds) && rounds > 0)) {
    throw new Error('--rounds takes a whole number, 1 or more');
  }
  if (values.write && values.quick) throw new Error('--quick is too rough to publish: leave out it or --write');
  const cases = values.only === undefined ? CASES : [...new Set(values.only.split(','))].map(caseNamed);
  if (values.write) store.checkAccepts(machine, cases);
  return { ...values, cases, rounds, mode: values.quick ? MODES.quick : MODES.full };
}

async function run({ cases, mode, rounds, write }) {
  console.log(`corecast benchmark, ${mode.name} run on Node ${machine.node}\n${machine.hardware}\n`);
  const pace = measurePace();
  const results = [];
  const launchAndShow = (benchCase, contender) => {
    showProgress(`${results.length + 1}/${cases.length} ${benchCase.name}: ${contender}`);
    return launch(benchCase, contender, { mode, pace }).finally(() => showProgress(''));
  };
  for await (const result of runCases(cases, { mode, rounds, launch: launchAndShow, now: () => performance.now() })) {
    results.push(result);
    console.log(caseText(result));
  }

  console.log(summaryText(store.inOrder(results), performance.now() / 1000));
  if (write) console.log(`Wrote ${store.write(machine, results)}`);
  if (results.some(({ contenders }) => contenders.some(({ failed }) => failed))) process.exitCode = 1;
}

let command;
try {
  command = readCommandLine();
} catch (error) {
  console.error(`${error.message}\n\n${USAGE}`);
  process.exit(2);
}
if (command.help) console.log(USAGE);
else if (command.list) console.log(listText(command.cases));
else await run(command);
