import { Count, Counter } from '../../lib/counter.js';
import { system } from '../../lib/system.js';

export const dynamic = 'force-dynamic';

export async function GET() {
  const actors = await system();
  const { count, isOnWorker } = await actors.entity(Counter, 'visits').ask.next();
  const doubled = await actors.tasks(new URL('../../lib/jobs.js', import.meta.url)).ask.double(21);
  return Response.json({ count: count instanceof Count && count.value, isOnWorker, doubled });
}
