import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { workerData } from 'node:worker_threads';
import { bundledWithoutPlugin } from '../base/bundled.js';
import { CorecastError } from '../base/errors.js';
import type { ActorSystemImpl, SystemOptions } from '../system/system-impl.js';
import { ENTRY_DIRECTORY } from './create-worker.js';
import { PrestartedWorker } from './prestarted-worker.js';

/** A worker's name and limits cannot be changed, so the first has those of the default config. */
const FIRST_WORKER = 'default-dispatcher-1';

/**
 * Starts a system on Node's threads. A worker takes about as long to boot as this thread takes to load the kernel and read the
 * config. So the worker that most systems need first is created before either, and the two threads work at the same time.
 */
export async function startSystem(options: SystemOptions): Promise<ActorSystemImpl> {
  if (workerData?.corecast !== undefined) {
    throw new CorecastError(
      'NESTED_SYSTEM',
      "A system cannot start on one of corecast's own threads. If an actor's module imports the file that starts " +
        'the system, move what they share to a third file',
    );
  }
  if (!existsSync(new URL('worker-entry.js', ENTRY_DIRECTORY))) throw bundledWithoutPlugin();
  const prestarted = new PrestartedWorker(FIRST_WORKER);
  try {
    const { NodeEnvironment } = await importEnvironment();
    return await NodeEnvironment.start(options, prestarted);
  } catch (error) {
    prestarted.discard();
    throw error;
  }
}

/** In a CommonJS program, tsx compiles corecast to CommonJS too. An `import` would then load a second copy. */
function importEnvironment(): Promise<typeof import('./node-environment.js')> {
  const require = createRequire(import.meta.url);
  const isCommonJs = fileURLToPath(import.meta.url) in require.cache;
  return isCommonJs ? Promise.resolve(require('./node-environment.js')) : import('./node-environment.js');
}
