import { CORES } from '../harness/machine.js';
import { caller, callers, count, from, inGroup, LEVEL, POOLS, timesFaster } from './define.js';

const ONE_THREAD = { 'one-thread': from('workloads/calls.js', 'evenTasksOnOneThread') };
const tasksOf = (job) => `${job.threads} threads share ${count(job.tasksPerThread * job.threads)} tasks`;
const aboutEven = (job) => `${tasksOf(job)} of equal work, with ${job.inFlight} submitted at a time.`;
const MAP = { corecast: from('corecast/map.js', 'evenTasks') };
const aboutMap = (job) =>
  `${tasksOf(job)} of equal work. corecast maps a pool of functions over them, in order. ` +
  `The peer has ${job.inFlight} submitted at a time, and keeps no order.`;
const parsing = (library) => from('workloads/parsing.js', 'parseScripts', { library });

export const POOLING = inGroup('Pools', [
  {
    name: 'pool-10ms',
    title: 'Pool of 10 ms tasks',
    about: aboutEven,
    // With a second task queued, a peer's thread does not wait for the main thread between two.
    size: { taskMs: 10, tasksPerThread: 25, threads: CORES, inFlight: 8 * CORES, depth: 2, warmUpMs: 200 },
    quick: { tasksPerThread: 10, warmUpMs: 60 },
    metric: 'rate',
    contenders: { ...callers('evenTasks', ['piscina']), ...ONE_THREAD },
    goals: [timesFaster('one-thread', 0.97 * CORES)],
    headline: true,
  },
  {
    name: 'pool-20us',
    title: 'Pool of 20 µs tasks',
    about: aboutEven,
    size: { taskMs: 0.02, tasksPerThread: 2500, threads: CORES, inFlight: 128 * CORES, depth: 128 },
    quick: { tasksPerThread: 1000 },
    metric: 'rate',
    contenders: { ...callers('evenTasks', POOLS), ...ONE_THREAD },
    goals: [timesFaster('piscina', 1.4)],
    headline: true,
  },
  {
    name: 'map-2us',
    title: 'Map over 2 µs tasks',
    about: aboutMap,
    size: { taskMs: 0.002, tasksPerThread: 25_000, threads: CORES, inFlight: 128 * CORES, depth: 128 },
    quick: { tasksPerThread: 2000 },
    metric: 'rate',
    contenders: { ...MAP, piscina: caller('evenTasks', 'peers/piscina.js'), ...ONE_THREAD },
    goals: [timesFaster('piscina', 4)],
    headline: true,
  },
  {
    name: 'map-10ms',
    title: 'Map over 10 ms tasks',
    about: aboutMap,
    size: { taskMs: 10, tasksPerThread: 25, threads: CORES, inFlight: 8 * CORES, depth: 2, warmUpMs: 200 },
    quick: { tasksPerThread: 10, warmUpMs: 60 },
    metric: 'rate',
    contenders: { ...MAP, piscina: caller('evenTasks', 'peers/piscina.js'), ...ONE_THREAD },
    goals: [timesFaster('one-thread', 0.97 * CORES)],
  },
  {
    name: 'parse',
    title: 'Parsing node_modules in order',
    about: (job) =>
      `${job.threads} threads parse ${job.mostScripts ? `${job.mostScripts} scripts` : 'every script'} of node_modules ` +
      'with acorn, and give its imports and top-level names, in order. The time is that of one cold run, from the import ' +
      'of the library to the end of its threads. The lines are those of each program, without the function that they share.',
    size: { threads: CORES },
    quick: { mostScripts: 100 },
    metric: 'time',
    also: ['peak', 'lines'],
    contenders: { corecast: parsing('corecast/outline-all.js'), piscina: parsing('peers/piscina-outline-all.js') },
    goals: [
      timesFaster('piscina', 1),
      { metric: 'peak', versus: ['piscina'], atMost: 1 },
      { metric: 'lines', versus: ['piscina'], atMost: 1 },
    ],
    headline: true,
    limitSeconds: 90,
  },
  {
    name: 'urgent',
    title: 'An urgent call to a pool full of 10 ms tasks',
    about: (job) =>
      `${job.threads} threads have ${job.inFlight} tasks of ${job.taskMs} ms submitted at all times. The latency is that of ` +
      `${job.paced} empty calls with \`priority: -1\`, one or two tasks apart. piscina has its default queue, which has ` +
      'no priorities.',
    size: { taskMs: 10, threads: CORES, inFlight: 16 * CORES, depth: 1, paced: 100 },
    quick: { paced: 10 },
    metric: 'p50',
    also: ['p99'],
    contenders: callers('urgentCalls', ['piscina'], 'corecast/function-pool.js'),
    // One running task, and half as much again for the caller's thread to get a core.
    goals: [{ metric: 'p99', atMost: 15 }],
    headline: true,
  },
  {
    name: 'cancel',
    title: 'The next call after a cancelled loop',
    about: (job) =>
      `A synchronous loop on a pool's only thread is aborted after ${job.abortAfterMs} ms, ${job.paced} times. The latency ` +
      "is from the abort to the next call's answer. corecast's loop calls `throwIfCancelled`; piscina replaces the thread.",
    size: { taskMs: 10_000, abortAfterMs: 10, threads: 1, depth: 1, paced: 100 },
    quick: { paced: 5 },
    metric: 'p50',
    also: ['p99'],
    contenders: callers('cancelledLoops', ['piscina'], 'corecast/function-pool.js'),
    goals: [{ metric: 'p99', atMost: 5 }],
    headline: true,
  },
  {
    name: 'uneven',
    title: 'Uneven tasks',
    about: (job) =>
      `${tasksOf(job)} of 1 to 100 ms, submitted at once. ` +
      'The time is that of the whole set. The ideal is calculated: the total divided by the threads.',
    size: { tasksPerThread: 20, threads: CORES, depth: 1 },
    quick: { tasksPerThread: 8 },
    metric: 'time',
    contenders: { ...callers('unevenTasks', ['piscina']), ideal: from('workloads/calls.js', 'idealMakespan') },
    goals: [
      { versus: ['ideal'], atMost: 1.05 },
      { versus: ['piscina'], atLeast: LEVEL },
    ],
  },
  {
    name: 'http',
    title: 'HTTP server with a saturated pool',
    about: (job) =>
      `${job.clients} clients on loopback keep the HTTP example's ${job.threads} threads busy with ${job.taskMs} ms ` +
      `tasks, while its cheap route is called every ${job.everyMs} ms. The latency is the cheap route's, and the rate ` +
      'that of the tasks. CPU time includes the clients, which have a thread of their own.',
    size: { taskMs: 10, threads: CORES, clients: 4 * CORES, depth: 2, everyMs: 2, warmUpMs: 500, measureMs: 1000 },
    quick: { warmUpMs: 60, measureMs: 200 },
    metric: 'p99',
    also: ['p50', 'rate'],
    contenders: {
      corecast: from('corecast/http.js', 'onPool'),
      piscina: from('workloads/http.js', 'onPeer', { library: 'peers/piscina.js' }),
      'one-thread': from('workloads/http.js', 'onOneThread'),
    },
  },
]);
