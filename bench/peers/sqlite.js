/** A minimal journal: one table, whose index refuses a second writer. It has the same durability as corecast's. */
import Database from 'better-sqlite3';
import { repeat, times } from '../harness/measure.js';
import { depositOf, withDatabase } from '../workloads/journal.js';

export function persist(job) {
  const { entities, eventsEach, batched } = job;
  return withDatabase(async (path) => {
    const database = new Database(path);
    database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
      CREATE TABLE events (position INTEGER PRIMARY KEY, id TEXT, sequence INTEGER, data TEXT, UNIQUE (id, sequence))`);
    const insert = database.prepare('INSERT INTO events VALUES (NULL, ?, ?, ?)');
    const ids = times(entities, (index) => `account-${index}`);
    let sequence = 0;
    const oneForEach = () => {
      sequence++;
      return ids.reduce((stored, id) => stored + insert.run(id, sequence, JSON.stringify(depositOf(1))).changes, 0);
    };
    const round = batched ? database.transaction(oneForEach) : oneForEach;
    const events = entities * eventsEach;
    const sample = await repeat(job, { operations: events, answer: events }, () => {
      return times(eventsEach, () => round()).reduce((total, stored) => total + stored);
    });
    database.close();
    return sample;
  });
}
