import { createRequire } from 'node:module';
import { performance } from 'node:perf_hooks';
import { pathToFileURL } from 'node:url';
import { MessageChannel, workerData } from 'node:worker_threads';
import { NO_BEACON } from '../actor/venue.js';
import { CorecastError } from '../errors.js';
import type { Commons, Facilities } from '../stage/facilities.js';
import type { Launch, Runtime, ThreadHandle, Usage } from '../system/runtime.js';
import { pollingOf } from './briefing.js';
import { heap } from './heap.js';
import { Loop } from './loop.js';
import { ModuleCatalog } from './module-catalog.js';
import { printThreadOutput } from './output.js';
import { RealClock } from './real-clock.js';
import { type SharedBriefing, WorkerThread } from './worker-thread.js';

/** Runs a system on the calling thread and on Node's worker threads. */
export class WorkerRuntime implements Runtime {
  readonly facilities: Facilities;
  readonly printOutput = printThreadOutput;
  readonly #briefing: SharedBriefing;
  /** A pending `waitAsync` keeps no thread alive, and a referenced port does. */
  readonly #anchor = new MessageChannel().port1;
  readonly #usageAtStart = performance.eventLoopUtilization();

  constructor(commons: Commons) {
    if (workerData?.corecast !== undefined) {
      throw new CorecastError(
        'NESTED_SYSTEM',
        "A system cannot start on one of corecast's own threads. If an actor's module imports the file that starts " +
          'the system, move what they share to a third file',
      );
    }
    const { settings, table, doorbells, entityTypes, logLevel } = commons;
    const entryUrl = findEntry();
    const catalog = new ModuleCatalog(entryUrl);
    const substitutes = new Map<string, string>();
    for (const [name, other] of commons.substitutes) {
      substitutes.set(name, typeof other === 'string' ? other : catalog.exportKey(other.module, other.exportName));
    }
    this.#briefing = {
      settings: settings.toData(),
      table: table.buffer,
      doorbells,
      entityTypes,
      logLevel,
      substitutes,
      entryUrl,
    };
    const crash = (error: unknown): never => {
      throw error;
    };
    this.facilities = {
      clock: new RealClock(),
      catalog,
      beacon: NO_BEACON,
      random: Math.random,
      heap,
      drive: (workload) => new Loop(workload, { ...pollingOf(commons), beat() {}, crash }),
    };
    this.#anchor.ref();
  }

  usage(): Usage {
    const { active, utilization } = performance.eventLoopUtilization(this.#usageAtStart);
    return { busyMs: active, utilization: utilization || 0 };
  }

  launch(launch: Launch): ThreadHandle {
    return new WorkerThread(this.#briefing, launch);
  }

  close(): void {
    printThreadOutput();
    this.#anchor.close();
  }
}

/** The program's main file, as Node resolved it: through links, and with its extension. */
function findEntry(): string | undefined {
  // A program given on the command line has no file, and argv[1] is its first argument.
  if (process.execArgv.some((option) => /^(-e|-p|-pe|--eval|--print)(=|$)/.test(option))) return undefined;
  try {
    return pathToFileURL(createRequire(import.meta.url).resolve(process.argv[1]!)).href;
  } catch {
    return undefined;
  }
}
