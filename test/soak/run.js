/** Kills real threads under traffic, and checks that the system heals: `npm run soak -- [--kills N] [--seconds N]`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { ActorSystem, ThreadLostError } from 'corecast';
import { parseString } from 'corecast/hocon';
import { createCounters, FAULTS, streamOf, TALKERS } from './counters.js';
import { RING_BYTES } from './payload.js';
import { report } from './report.js';
import { isThreadLoss } from './strategy.js';
import { Talker } from './talker.js';

const CONFIG = `
  corecast {
    wire.ring-size = ${RING_BYTES}
    actor.guardian-supervisor-strategy = ${JSON.stringify(`${new URL('strategy.js', import.meta.url)}#strategy`)}
    # By default, threads that die this often would wait for seconds.
    thread-restart-backoff { min = 10ms, max = 10ms }
  }
  steady.thread-pool-executor.fixed-pool-size = 1
  exit = \${steady}
  out-of-memory = \${steady} { resource-limits { max-old-generation-size = 32MiB, max-young-generation-size = 4MiB } }
  watchdog = \${steady} { max-handler-time = 200ms }
`;
const DEATHS = TALKERS.slice(2).flatMap((how) => [false, true].map((midWrite) => ({ how, midWrite })));
const STREAMS = TALKERS.flatMap((_, from) => TALKERS.flatMap((_, to) => (from === to ? [] : [streamOf(from, to)])));
const SHOWN_FAULTS = 20;

const options = readOptions();
const counters = createCounters();
const [kills, samples] = [[], []];
let [deaths, shownFaults] = [0, 0];

setTimeout(() => {
  console.error(`Failed: still running after ${options.seconds} s, with ${kills.length} kills done`);
  process.exit(1);
}, options.seconds * 1000).unref();

const ignore = () => {};
const logger = { debug: ignore, info: ignore, warn: ignore, error: ({ fault }, text) => fault && show(fault, text) };
const system = await ActorSystem.start({ config: parseString(CONFIG), logger });
system.events.subscribe('threadLost', ({ dispatcher, reason, error }) => {
  deaths++;
  if (reason !== dispatcher) unexpected(error);
});
system.events.subscribe('failure', ({ error }) => isThreadLoss(error) || unexpected(error));
system.events.subscribe('uncaughtError', ({ error }) => unexpected(error));
system.events.subscribe('deadLetter', ({ method, reason }) => {
  // The asks of a dead thread are withdrawn. One that times out is counted by its asker.
  if (reason !== 'asker-gave-up') unexpected(`Dead letter: ${method}() (${reason})`);
});

const registry = system.expose({ talkers: () => talkers });
const talkers = TALKERS.map((name, index) => {
  return system.spawn(Talker, { name, dispatcher: name, args: [index, counters, registry] });
});

await everyStreamMoves();
while (kills.length < options.kills) {
  await kill(DEATHS[kills.length % DEATHS.length]);
  await everyStreamMoves();
  if (kills.length % DEATHS.length === 0 || kills.length === options.kills) samples.push(await measureMemory());
}
await Promise.all(talkers.map((talker) => retryOnThreadLoss(() => talker.ask.stopSending())));
await system.terminate();

const failures = report({ kills, deaths, samples, counters, seconds: performance.now() / 1000 });
console.log(failures.length === 0 ? '\nPassed' : `\nFailed: ${failures.join(', ')}`);
process.exitCode = failures.length === 0 ? 0 : 1;

function readOptions() {
  const { values } = parseArgs({
    options: { kills: { type: 'string', default: '200' }, seconds: { type: 'string', default: '600' } },
  });
  for (const [name, text] of Object.entries(values)) {
    if (!/^[1-9]\d{0,5}$/.test(text)) throw new RangeError(`--${name} takes a number from 1 to 999999, not ${text}`);
  }
  return { kills: Number(values.kills), seconds: Number(values.seconds) };
}

async function kill({ how, midWrite }) {
  const victim = talkers[TALKERS.indexOf(how)];
  // Each round's last writes go to another talker: on the main thread, on a worker, or on one that also dies.
  const others = talkers.filter((talker) => talker !== victim);
  const peer = midWrite ? others[Math.floor(kills.length / DEATHS.length) % others.length] : undefined;
  Atomics.store(counters.lastRanAt, 0, 0n);
  await victim.ask.die(how, peer, talkers.indexOf(peer)).catch(unlessThreadLost);
  await retryOnThreadLoss(() => victim.ask.ping());
  const diedAt = Atomics.load(counters.lastRanAt, 0);
  // The thread died of something else before it got the request, so this one does not count.
  if (diedAt === 0n) return;
  kills.push({
    label: midWrite ? `${how}, in mid-write` : how,
    recoveryMs: Number(process.hrtime.bigint() - diedAt) / 1e6,
  });
}

/** Waits for a newly answered ask from each talker to each other one, so no link can stay dead unnoticed. */
async function everyStreamMoves() {
  const before = counters.answered.slice();
  while (STREAMS.some((stream) => Atomics.load(counters.answered, stream) === before[stream])) await sleep(2);
}

/** The steady worker and the main thread live through every kill, so a leak would gather there. */
async function measureMemory() {
  const [main, steady] = await Promise.all(talkers.slice(0, 2).map((talker) => talker.ask.heap()));
  const rss = process.memoryUsage.rss();
  return {
    'resident set': rss,
    'memory outside two heaps': rss - main.resident - steady.resident,
    'live main heap': main.live,
    'live steady heap': steady.live,
  };
}

/** On a busy machine the watchdog also kills a thread that was only kept from running. */
async function retryOnThreadLoss(ask) {
  while (!(await ask().then(() => true, unlessThreadLost)));
}

function unlessThreadLost(error) {
  if (!(error instanceof ThreadLostError)) throw error;
}

function unexpected(error) {
  Atomics.add(counters.faults, FAULTS.indexOf('other errors'), 1);
  show('other errors', error);
}

function show(kind, details) {
  if (shownFaults++ < SHOWN_FAULTS) console.error(`${kind}:`, details);
}
