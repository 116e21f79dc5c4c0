/** Each interface that users call, with a small and a large value, back to back and at a server's pace. */
import { CORES } from '../harness/machine.js';
import { PAYLOADS } from '../workloads/payloads.js';
import { caller, count, from, inGroup } from './define.js';

const echoes = (name) => from('corecast/echoes.js', name);
const oneWay = (name) => from('corecast/one-way.js', name);
const piscina = (threads, workload = 'echoes') => ({ piscina: caller(workload, 'peers/piscina.js', { threads }) });
const WITH_CREDIT = { postMessage: from('peers/one-way.js', 'withCredit') };

/** `calls` and `messages` are the size of a batch, for an interface that answers and for one that does not. */
const SIZES = {
  small: { payload: 'record', calls: 100, messages: 10_000, paced: 160 },
  large: { payload: 'rows-1k', calls: 4, messages: 20, paced: 48, warmUpMs: 600 },
};

/** `both` overrides the sizes of both cases, and `small` and `large` those of one. */
const INTERFACES = {
  actor: {
    title: 'Ask an actor',
    does: () => 'The main thread asks an actor for an echo.',
    corecast: caller('echoes', 'corecast/pool.js', { callee: 'actor', threads: 1 }),
    peer: piscina(1),
  },
  workers: {
    title: 'Ask from another worker',
    does: () => 'An actor asks one on another thread for an echo.',
    corecast: echoes('betweenWorkers'),
    peer: { comlink: from('peers/comlink-caller.js', 'toWorker') },
  },
  pool: {
    title: 'Ask a pool',
    does: () => 'The main thread asks a pool for an echo.',
    corecast: caller('echoes', 'corecast/pool.js', { threads: CORES }),
    peer: piscina(CORES),
  },
  entity: {
    title: 'Ask an entity',
    does: (job) => `The main thread looks up ${job.ids} entities in turn, and asks each for an echo.`,
    both: { ids: 100 },
    corecast: echoes('entity'),
    peer: piscina(CORES),
  },
  task: {
    title: 'Run a task',
    does: () => 'The main thread has a function of `system.tasks` echo a value.',
    corecast: echoes('task'),
    peer: piscina(CORES),
  },
  exposed: {
    title: 'Ask an exposed object',
    does: () => 'An actor on a worker asks an object of the main thread for an echo.',
    corecast: echoes('exposed'),
    peer: { comlink: from('peers/comlink-caller.js', 'toMain') },
  },
  rejection: {
    title: 'Get a rejection',
    does: () =>
      "An actor throws a `Rejection` with the value as its `details`. The peer throws it as an error's `cause`.",
    corecast: echoes('rejection'),
    peer: piscina(1, 'refusals'),
  },
  spawn: {
    title: 'Spawn, ask and stop',
    does: () =>
      'The main thread spawns an actor, asks it for an echo, and waits for its stop. The baseline is a plain call.',
    corecast: echoes('spawnAndStop'),
    peer: piscina(CORES),
  },
  timer: {
    title: 'Answer after a timer',
    does: (job) =>
      `An actor echoes each value after a timer of 1 ms, with ${job.inFlight} in flight when back to back. The peer is a ` +
      'bare worker with `setTimeout`.',
    small: { calls: 5000, inFlight: 1000 },
    large: { calls: 16, inFlight: 8 },
    corecast: echoes('timer'),
    peer: { postMessage: caller('delayedEchoes', 'peers/post-message.js', { threads: 1 }) },
  },
  tell: {
    title: 'Tell',
    does: (job) => `The main thread tells an actor ${count(job.messages)} values.`,
    corecast: oneWay('tell'),
    peer: { postMessage: from('peers/one-way.js', 'postMessage') },
  },
  push: {
    title: 'Push',
    does: (job) => `The main thread pushes an actor ${count(job.messages)} values, and awaits each push.`,
    corecast: oneWay('push'),
    peer: WITH_CREDIT,
  },
  stream: {
    title: 'Read from a stream',
    does: (job) => `The main thread reads ${count(job.messages)} values from an actor's generator.`,
    corecast: oneWay('stream'),
    peer: WITH_CREDIT,
  },
  events: {
    title: 'Publish an event',
    does: (job) => `The main thread publishes ${count(job.messages)} values to one subscriber on a worker.`,
    corecast: oneWay('events'),
    peer: { BroadcastChannel: from('peers/one-way.js', 'broadcastChannel') },
  },
  persist: {
    title: 'Persist an event',
    does: (job) =>
      `${job.ids} entities in turn store a value in SQLite, and then echo it. The peer is better-sqlite3 on a piscina ` +
      'worker, at the same durability.',
    both: { ids: 100 },
    corecast: from('corecast/entities.js', 'write'),
    peer: { 'better-sqlite3': from('peers/sqlite.js', 'writeOnWorker') },
  },
  cluster: {
    title: 'Ask an entity on another member',
    does: (job) =>
      `One member asks ${job.ids} entities of another in turn for an echo. The peer is a bare NATS request with JSON, ` +
      'which the other process parses and answers on its main thread.',
    both: { ids: 100 },
    // At some thousands of calls a second, V8 needs this long to compile them.
    small: { warmUpMs: 2500 },
    corecast: from('corecast/cluster.js', 'askEntity'),
    peer: { NATS: from('peers/nats.js', 'ask') },
  },
};

function casesOf([name, { title, does, corecast, peer, both, ...overrides }]) {
  return Object.entries(SIZES).map(([column, size]) => ({
    name: `via-${name}-${column}`,
    title: `${title}: ${PAYLOADS[size.payload].words}`,
    about: (job) => `${does(job)} The time is back to back. The percentiles are of ${job.paced} more, 1 to 5 ms apart.`,
    size: { depth: 1, ...size, ...both, ...overrides[column] },
    quick: { paced: 8, warmUpMs: 60 },
    metric: 'time',
    also: ['p50', 'p99', 'pacedCpu'],
    contenders: { corecast, ...peer },
    cell: { row: title, column },
  }));
}

export const INTERFACE_CASES = inGroup('Interfaces', Object.entries(INTERFACES).flatMap(casesOf));
