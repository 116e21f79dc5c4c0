/**
 * Kills real threads or processes under traffic, and checks that the system heals:
 * `npm run soak -- [--isolation process] [--kills N] [--seconds N]`.
 */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { ActorSystem, ThreadLostError } from 'corecast';
import { parseString } from 'corecast/hocon';
import { createStorage, FAULTS, microseconds, openCounters, streamOf } from './counters.js';
import { MODES } from './modes.js';
import { RING_BYTES } from './payload.js';
import { report } from './report.js';
import { isThreadLoss } from './strategy.js';
import { Talker } from './talker.js';

const options = readOptions();
const { reasons, aimMs, config } = MODES[options.isolation];
const isProcess = options.isolation === 'process';

const CONFIG = `
  corecast {
    wire.ring-size = ${RING_BYTES}
    actor.guardian-supervisor-strategy = ${JSON.stringify(`${new URL('strategy.js', import.meta.url)}#strategy`)}
    # By default, threads that die this often would wait for seconds.
    thread-restart-backoff { min = 10ms, max = 10ms }
  }
  steady.thread-pool-executor.fixed-pool-size = 1
  ${config}
`;
/** One talker runs on each of these dispatchers. */
const TALKERS = ['main', 'steady', ...Object.keys(reasons)];
const DEATHS = Object.keys(reasons).flatMap((how) => [false, true].map((midWrite) => ({ how, midWrite })));
const STREAMS = TALKERS.flatMap((_, from) => TALKERS.flatMap((_, to) => (from === to ? [] : [streamOf(from, to)])));
const SHOWN_FAULTS = 20;

const storage = createStorage(isProcess ? scratchFile() : undefined);
const counters = openCounters(storage);
const [kills, samples] = [[], []];
let [deaths, shownFaults] = [0, 0];

setTimeout(() => {
  console.error(`Failed: still running after ${options.seconds} s, with ${kills.length} kills done`);
  process.exit(1);
}, options.seconds * 1000).unref();

const ignore = () => {};
const logger = {
  debug: ignore,
  info: ignore,
  warn: ignore,
  error: ({ fault: kind }, text) => kind && show(kind, text),
};
const system = await ActorSystem.start({ config: parseString(CONFIG), logger });
system.events.subscribe('threadLost', ({ dispatcher, reason, error }) => {
  deaths++;
  if (reason !== reasons[dispatcher]) unexpected(error);
});
system.events.subscribe('failure', ({ error }) => isThreadLoss(error) || unexpected(error));
system.events.subscribe('uncaughtError', ({ error }) => unexpected(error));
system.events.subscribe('deadLetter', ({ method, reason }) => {
  // The asks of a dead thread are withdrawn. One that times out is counted by its asker.
  if (reason !== 'asker-gave-up') unexpected(`Dead letter: ${method}() (${reason})`);
});

const registry = system.expose({ talkers: () => talkers });
const talkers = TALKERS.map((name, index) => {
  return system.spawn(Talker, { name, dispatcher: name, args: [index, storage, registry] });
});

await everyStreamMoves();
while (kills.length < options.kills) {
  await kill(DEATHS[kills.length % DEATHS.length]);
  await everyStreamMoves();
  if (kills.length % DEATHS.length === 0 || kills.length === options.kills) samples.push(await measureMemory());
}
await Promise.all(talkers.map((talker) => retryOnThreadLoss(() => talker.ask.stopSending())));
await system.terminate();
for (const index of TALKERS.keys()) checkIsGone(counters.pids.get(index));

const failures = report({ kills, deaths, samples, counters, aimMs, seconds: performance.now() / 1000 });
console.log(failures.length === 0 ? '\nPassed' : `\nFailed: ${failures.join(', ')}`);
process.exitCode = failures.length === 0 ? 0 : 1;

function readOptions() {
  const { values } = parseArgs({
    options: {
      isolation: { type: 'string', default: 'thread' },
      kills: { type: 'string', default: '200' },
      seconds: { type: 'string', default: '600' },
    },
  });
  const { isolation, ...numbers } = values;
  if (!Object.hasOwn(MODES, isolation)) throw new RangeError(`--isolation takes thread or process, not ${isolation}`);
  for (const [name, text] of Object.entries(numbers)) {
    if (!/^[1-9]\d{0,5}$/.test(text)) throw new RangeError(`--${name} takes a number from 1 to 999999, not ${text}`);
  }
  return { isolation, kills: Number(values.kills), seconds: Number(values.seconds) };
}

function scratchFile() {
  const directory = mkdtempSync(join(tmpdir(), 'corecast-soak-'));
  process.on('exit', () => rmSync(directory, { recursive: true }));
  return join(directory, 'counters');
}

async function kill({ how, midWrite }) {
  const victim = talkers[TALKERS.indexOf(how)];
  // Each round's last writes go to another talker: on the main thread, on a worker, or on one that also dies.
  const others = talkers.filter((talker) => talker !== victim);
  const peer = midWrite ? others[Math.floor(kills.length / DEATHS.length) % others.length] : undefined;
  const pid = counters.pids.get(TALKERS.indexOf(how));
  counters.lastRanAt.set(0, 0);
  const dying = victim.ask.die(how, isProcess, peer, talkers.indexOf(peer)).catch(unlessThreadLost);
  if (how === 'sigkill') {
    while (counters.lastRanAt.get() === 0) await sleep(1);
    process.kill(pid, 'SIGKILL');
  }
  await dying;
  checkIsGone(pid);
  await retryOnThreadLoss(() => victim.ask.ping());
  const diedAt = counters.lastRanAt.get();
  // The thread died of something else before it got the request, so this one does not count.
  if (diedAt === 0) return;
  kills.push({
    label: midWrite ? `${how}, in mid-write` : how,
    recoveryMs: (microseconds() - diedAt) / 1000,
  });
}

/** A zombie counts too. */
function checkIsGone(pid) {
  if (pid === process.pid) return;
  try {
    process.kill(pid, 0);
  } catch {
    return;
  }
  fault('processes left behind', pid);
}

/** Waits for a newly answered ask from each talker to each other one, so no link can stay dead unnoticed. */
async function everyStreamMoves() {
  const before = counters.answered.all();
  while (STREAMS.some((stream) => counters.answered.get(stream) === before[stream])) await sleep(2);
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
  fault('other errors', error);
}

function fault(kind, details) {
  counters.faults.increment(FAULTS.indexOf(kind));
  show(kind, details);
}

function show(kind, details) {
  if (shownFaults++ < SHOWN_FAULTS) console.error(`${kind}:`, details);
}
