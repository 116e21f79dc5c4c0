import { expect, test } from 'vitest';
import { A, append, commitOf, open, sql } from '../../packages/persistence/test/store-fixture.js';
import { execute, holding } from './postgres.js';

/** The server's own error. The client's fallback, which leaves the statement running, has no code. */
const CANCELLED = { code: '57014' };

export function testTimeouts(newPlace) {
  async function impatientStore() {
    const place = await newPlace();
    await (await open(place)).lastPosition();
    return [await open(place, 1000), place];
  }

  test('the server ends a read, a commit and a query that outlast the timeout', async () => {
    const [store, place] = await impatientStore();
    await store.lastPosition();
    await holding(place, 'BEGIN; LOCK TABLE corecast_streams');
    const calls = [store.head(A), store.commit([commitOf(A)]), store.query(sql('SELECT pg_sleep(60)'))];
    await Promise.all(calls.map((call) => expect(call).rejects.toMatchObject(CANCELLED)));
  });

  test("a writer that pauses is timed out, and no timeout is left for the server's other clients", async () => {
    const [store, place] = await impatientStore();
    const idle = "current_setting('idle_in_transaction_session_timeout')";
    await execute(place, `ALTER TABLE corecast_events ADD idle TEXT DEFAULT ${idle}`);
    await append(store, A, { events: ['e'] });
    const { rows } = await execute(
      place,
      `SELECT idle, ${idle} AS left, current_setting('statement_timeout') FROM corecast_events`,
    );
    expect(rows).toEqual([{ idle: '1s', left: '0', current_setting: '0' }]);
  });
}
