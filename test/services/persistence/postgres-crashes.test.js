import pg from 'pg';
import { expect, it, onTestFinished, vi } from 'vitest';
import { runCrashTest } from '../../durability/fixtures/crashes.js';
import { startPostgres } from '../postgres.js';

const OTHER_SESSIONS = "SELECT FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
const ROLLED_BACK =
  'SELECT xact_rollback::int AS "rolledBack" FROM pg_stat_database WHERE datname = current_database()';

it('PostgreSQL has every acknowledged command exactly once after 100 kills', { timeout: 600_000 }, async ({
  annotate,
}) => {
  const server = await startPostgres();
  onTestFinished(() => server.dispose());
  const url = await server.createDatabase();
  const observer = new pg.Client(url);
  await observer.connect();
  onTestFinished(() => observer.end());

  const rollbacks = [0];
  async function afterKill() {
    // A commit may outlive its process. The next process would see it as another writer's, and rightly be refused.
    const othersHaveEnded = async () => expect((await observer.query(OTHER_SESSIONS)).rowCount).toBe(0);
    await vi.waitFor(othersHaveEnded, { timeout: 50_000, interval: 5 });
    rollbacks.push((await observer.query(ROLLED_BACK)).rows[0].rolledBack);
  }
  const counts = await runCrashTest({ settings: { journal: 'postgres', postgres: { url } }, afterKill }, 100);

  // Until the audit, nothing but a kill rolls a transaction back. A run whose kills all missed one would show nothing.
  const killsInTransaction = new Set(rollbacks).size - 1;
  await annotate(JSON.stringify({ ...counts, killsInTransaction }));
  expect(killsInTransaction).toBeGreaterThan(0);
});
