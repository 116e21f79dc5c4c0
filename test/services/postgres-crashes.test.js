import { it, onTestFinished } from 'vitest';
import { survivesHundredKills } from '../durability/crashes.js';
import { startPostgres } from './postgres.js';

it('PostgreSQL has every acknowledged command exactly once after 100 kills', { timeout: 600_000 }, async ({
  annotate,
}) => {
  const server = await startPostgres();
  onTestFinished(() => server.dispose());
  await survivesHundredKills({ journal: 'postgres', postgres: { url: await server.createDatabase() } }, annotate);
});
