import { count, from, inGroup } from './define.js';

export const ENTITIES = inGroup('Entities and persistence', [
  {
    name: 'persist',
    title: 'Persisting events',
    about: (job) =>
      `${count(job.entities)} entities each store ${job.eventsEach} events in SQLite, one for each ask. The peers are ` +
      'bare better-sqlite3 at the same durability, with a transaction for each event or for one event of every entity. ' +
      'Either target will do: which is the harder one depends on the disk.',
    size: { entities: 1000, eventsEach: 5 },
    quick: { eventsEach: 1 },
    metric: 'rate',
    contenders: {
      corecast: from('corecast/entities.js', 'persist'),
      'one-by-one': from('peers/sqlite.js', 'persist', { batched: false }),
      batched: from('peers/sqlite.js', 'persist', { batched: true }),
    },
    goals: [
      { versus: ['one-by-one'], atLeast: 10 },
      { versus: ['batched'], atLeast: 0.5 },
    ],
    costs: [{ words: 'A stored event, when 1,000 entities write at once', metric: 'time' }],
  },
  {
    name: 'entity-cap',
    title: 'Ids through a cap',
    about: (job) =>
      `${count(job.ids)} distinct entities get one ask each, with at most ${count(job.cap)} live. The persistent ones ` +
      "store an event. Growth is how far the heaps of the main thread and the entities' threads, after a collection, " +
      'rise from the first tenth of the run to its end.',
    size: { ids: 150_000, cap: 10_000 },
    quick: { ids: 10_000, cap: 100 },
    metric: 'growth',
    also: ['peak', 'rate'],
    contenders: {
      plain: from('corecast/entities.js', 'cycleEntities', { persistent: false }),
      persistent: from('corecast/entities.js', 'cycleEntities', { persistent: true }),
    },
    // Memory should stay flat. The limit is less than the ids themselves would take.
    goals: ['plain', 'persistent'].map((of) => ({ of, atMost: 3e6 })),
    long: true,
    limitSeconds: 60,
  },
]);
