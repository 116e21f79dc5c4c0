/** The benchmark's command. README.md describes the method. */
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { CASES, casesMatching, narrowedTo } from './cases/index.js';
import { launch } from './harness/launch.js';
import { thisMachine } from './harness/machine.js';
import { MODES } from './harness/modes.js';
import { runCases } from './harness/rounds.js';
import { Store } from './report/store.js';
import { caseText, listText, showProgress, summaryText } from './report/terminal.js';
import { measurePace } from './workloads/tasks.js';

const USAGE = `Usage: npm run bench -- [options]
  --quick                small sizes and short measurements, to show that every case works
  --only NAME[,NAME]     just these cases; "NAME*" is all that begin so, and "headline" the main ones
  --against PEER[,PEER]  leave out the other peers; "none" leaves out all
  --rounds N             exactly this many rounds of each case, however long they take
  --write                store the results, and regenerate their pages
  --list                 name the cases and their contenders`;

const machine = thisMachine();
const store = new Store(fileURLToPath(new URL('..', import.meta.url)), CASES);

function against(peers, cases) {
  const known = new Set([...cases.flatMap(({ contenders }) => Object.keys(contenders)), 'none']);
  if (!peers.every((peer) => known.has(peer))) throw new Error(`--against takes some of ${[...known].join(', ')}`);
  return cases.map((each) => narrowedTo(peers, each));
}

function readCommandLine() {
  const [flag, text] = [{ type: 'boolean' }, { type: 'string' }];
  const { values } = parseArgs({
    options: { quick: flag, only: text, against: text, rounds: text, write: flag, list: flag, help: flag },
  });
  const rounds = values.rounds === undefined ? undefined : Number(values.rounds);
  if (rounds !== undefined && !(Number.isInteger(rounds) && rounds > 0)) {
    throw new Error('--rounds takes a whole number, 1 or more');
  }
  if (values.write && values.quick) throw new Error('--quick is too rough to publish: leave out it or --write');
  if (values.write && values.against) throw new Error('--write needs every peer: leave out it or --against');
  const chosen = values.only === undefined ? CASES : [...new Set(values.only.split(',').flatMap(casesMatching))];
  const cases = values.against === undefined ? chosen : against(values.against.split(','), chosen);
  if (values.write) store.checkAccepts(machine, cases);
  return { ...values, cases, rounds, mode: values.quick ? MODES.quick : MODES.full };
}

async function run({ cases, mode, rounds, write }) {
  console.log(`corecast benchmark, ${mode.name} run on Node ${machine.node}\n${machine.hardware}\n`);
  const pace = measurePace();
  const results = [];
  const launchAndShow = (benchCase, contender) => {
    showProgress(`${Math.round(performance.now() / 1000)} s, ${benchCase.name}: ${contender}`);
    return launch(benchCase, contender, { mode, pace }).finally(() => showProgress(''));
  };
  for await (const result of runCases(cases, { mode, rounds, launch: launchAndShow, now: () => performance.now() })) {
    results.push(result);
    console.log(caseText(result));
  }

  console.log(summaryText(store.inOrder(results), performance.now() / 1000));
  if (write) console.log(`Wrote ${store.write(machine, results).join(' and ')}`);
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
