/** A minimal journal: one table, whose index refuses a second writer. It has the same durability as corecast's. */
import Database from 'better-sqlite3';
import { check, repeat, sum, times } from '../harness/measure.js';
import { idsInTurn, timeEchoes } from '../workloads/echo.js';
import { depositOf, withDatabase } from '../workloads/journal.js';

function openJournal(path) {
  const database = new Database(path);
  database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    CREATE TABLE events (position INTEGER PRIMARY KEY, id TEXT, sequence INTEGER, data TEXT, UNIQUE (id, sequence))`);
  const insert = database.prepare('INSERT INTO events VALUES (NULL, ?, ?, ?)');
  let sequence = 0;
  return { database, append: (id, event) => insert.run(id, ++sequence, JSON.stringify(event)).changes };
}

export function persist(job) {
  const { entities, eventsEach, batched } = job;
  return withDatabase(async (path) => {
    const { database, append } = openJournal(path);
    const ids = times(entities, (index) => `account-${index}`);
    const oneForEach = () => sum(ids.map((id) => append(id, depositOf(1))));
    const round = batched ? database.transaction(oneForEach) : oneForEach;
    const events = entities * eventsEach;
    const sample = await repeat(job, { operations: events, answer: events }, () =>
      sum(times(eventsEach, () => round())),
    );
    database.close();
    return sample;
  });
}

let workersJournal;

/** Runs on piscina's worker. */
export function storeAndEcho({ path, id, value }) {
  workersJournal ??= openJournal(path);
  check(workersJournal.append(id, { value }), 1);
  return value;
}

/** Keeps the wait for the disk off the main thread, as corecast does. */
export function writeOnWorker(job) {
  return withDatabase(async (path) => {
    const { open } = await import('./piscina.js');
    const pool = open({ filename: import.meta.url, task: 'storeAndEcho', threads: 1, depth: 1 });
    const nextId = idsInTurn(job);
    const sample = await timeEchoes(job, (value) => pool.call({ path, id: nextId(), value }));
    await pool.close();
    return sample;
  });
}
