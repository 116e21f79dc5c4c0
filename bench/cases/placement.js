import { count, from, inGroup } from './define.js';

const ORDERS = ['after-entities', 'after-actors', 'lopsided', 'interleaved', 'children'];

export const PLACEMENT = inGroup(
  'Placement',
  [
    {
      name: 'placement',
      title: 'Busy actors among idle ones',
      about: (job) =>
        `${job.busy} actors each get ${job.tasksEach} tasks of ${job.taskMs} ms; the time is that of them all. \`ideal\` ` +
        `spreads them evenly with \`near\`. The other rows leave it to corecast, beside ${count(job.idle)} idle entities or ` +
        'actors. The busy ones are spawned after those; after idle actors that are all on one thread (`lopsided`); one at ' +
        'a time between idle actors (`interleaved`); or by an actor, after the entities (`children`).',
      size: { busy: 8, idle: 10_000, tasksEach: 10, taskMs: 1, warmUpMs: 200 },
      quick: { idle: 1000, tasksEach: 2, warmUpMs: 60 },
      metric: 'time',
      also: ['crowding'],
      contenders: Object.fromEntries(
        ['ideal', ...ORDERS].map((order) => [order, from('corecast/placement.js', 'placement', { order })]),
      ),
      // On two cores, one actor too many on a thread costs 1.25 ×.
      goals: [{ of: ORDERS, versus: ['ideal'], atMost: 1.15 }],
    },
  ],
  { headline: true },
);
