/** What the cases with two processes share: a NATS server of their own, and the other process. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { startNats } from '../../test/services/nats.js';
import { Absent } from '../harness/absent.js';

/**
 * @param module exports `serve(url, job)`, which the other process awaits
 * @param measure gets the server's URL, and the other process
 */
export async function withOtherProcess(module, job, measure) {
  const nats = await startNats().catch((error) => {
    throw error.cause?.code === 'ENOENT' ? new Absent('nats-server is not installed') : error;
  });
  const other = fork(new URL('./other-process.js', import.meta.url), [module, nats.url, JSON.stringify(job)]);
  try {
    const [said] = await Promise.race([once(other, 'message'), once(other, 'exit')]);
    if (said !== 'serving') throw new Error('The other process did not start');
    return await measure(nats.url, other);
  } finally {
    other.kill('SIGKILL');
    await nats.close();
  }
}
