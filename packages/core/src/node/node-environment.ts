import { createRequire } from 'node:module';
import { performance } from 'node:perf_hooks';
import { pathToFileURL } from 'node:url';
import { MessageChannel } from 'node:worker_threads';
import { printThreadOutput } from '../base/output.js';
import type { Settings } from '../config/index.js';
import { NO_HEARTBEAT } from '../dispatch/heartbeat.js';
import { ImportLoader } from '../loading/import-loader.js';
import type { Platform } from '../runtime/platform.js';
import type { Environment, Exit, Launch, ThreadHandle, Usage } from '../system/environment.js';
import type { SystemState } from '../system/extensions.js';
import { ActorSystemImpl, type SystemOptions } from '../system/system-impl.js';
import { createWorker } from './create-worker.js';
import { ForcedExit } from './forced-exit.js';
import { heap } from './heap.js';
import { idleOptionsOf } from './idle-strategy.js';
import { Loop } from './loop.js';
import type { PrestartedWorker } from './prestarted-worker.js';
import { ProcessThread } from './process/process-thread.js';
import { RelaySupply } from './process/relay-supply.js';
import { RealClock } from './real-clock.js';
import type { SharedWorkerData } from './worker-data.js';
import { WorkerThread } from './worker-thread.js';

/** Runs a system on the calling thread and on Node's worker threads. */
export class NodeEnvironment implements Environment {
  readonly platform: Platform;
  readonly printOutput = printThreadOutput;
  readonly #data: SharedWorkerData;
  readonly #settings: Settings;
  readonly #prestarted: PrestartedWorker;
  readonly #relays = new RelaySupply();
  /** A pending `waitAsync` does not keep the process alive, but a referenced port does. */
  readonly #keepAlive = new MessageChannel().port1;
  readonly #forcedExit = new ForcedExit();
  readonly #usageAtStart = performance.eventLoopUtilization();

  static start(options: SystemOptions, prestarted: PrestartedWorker): Promise<ActorSystemImpl> {
    return ActorSystemImpl.start(options, (shared) => new NodeEnvironment(shared, prestarted));
  }

  private constructor(shared: SystemState, prestarted: PrestartedWorker) {
    this.#prestarted = prestarted;
    const { settings, table, doorbells, buffers, logLevel } = shared;
    this.#settings = settings;
    prestarted.setIdleTimeout(settings.defaultDispatcher.idleTimeoutMs);
    const entryUrl = findEntry();
    const loader = new ImportLoader(entryUrl);
    const substitutes = new Map<string, string>();
    for (const [name, substitute] of shared.substitutes) {
      substitutes.set(
        name,
        typeof substitute === 'string' ? substitute : loader.exportKey(substitute.module, substitute.exportName),
      );
    }
    this.#data = {
      settings: settings.toData(),
      table: table.buffer,
      doorbells,
      buffers,
      logLevel,
      substitutes,
      entryUrl,
    };
    const crash = (error: unknown): never => {
      throw error;
    };
    this.platform = {
      clock: new RealClock(),
      loader,
      heartbeat: NO_HEARTBEAT,
      random: Math.random,
      heap,
      drive: (workload) => new Loop(workload, { ...idleOptionsOf(settings), beat() {}, crash }),
    };
    this.#keepAlive.ref();
  }

  usage(): Usage {
    const { active, utilization } = performance.eventLoopUtilization(this.#usageAtStart);
    return { busyMs: active, utilization: utilization || 0 };
  }

  launch(launch: Launch): ThreadHandle {
    const [name, limits] = [launch.label.thread, launch.dispatcher.resourceLimits];
    const onExit = (exit: Exit): void => {
      this.#forcedExit.countWorkers(-1);
      launch.onExit(exit);
    };
    this.#forcedExit.countWorkers(1);
    if (launch.dispatcher.isolation === 'process')
      return new ProcessThread(this.#data, { ...launch, onExit }, this.#settings, this.#relays);
    return new WorkerThread(
      this.#data,
      { ...launch, onExit },
      () => this.#prestarted.take(name, limits) ?? createWorker(name, limits),
    );
  }

  exitAfter(signal: NodeJS.Signals, ms: number, log: (message: string) => void): void {
    this.#forcedExit.schedule(signal, ms, log);
  }

  close(): void {
    printThreadOutput();
    this.#prestarted.discard();
    this.#relays.close();
    this.#keepAlive.close();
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
