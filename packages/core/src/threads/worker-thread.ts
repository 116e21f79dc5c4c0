import { setImmediate } from 'node:timers';
import { MessageChannel, type MessagePort, SHARE_ENV, Worker } from 'node:worker_threads';
import { Doorbell } from '@corecast/wire';
import { type Remote, wrap } from 'comlink';
import { slotOf } from '../actor/address.js';
import { messageOf } from '../errors.js';
import type { Account, Branch } from '../observe/account.js';
import type { TreeQuery } from '../observe/stats.js';
import type { Bulletin } from '../stage/bulletin.js';
import type { Exit, Launch, Sighting, ThreadHandle, Usage } from '../system/runtime.js';
import { BeaconReader, createBeaconBuffer } from './beacon.js';
import type { Briefing, Control } from './briefing.js';
import { isPaused } from './debugger.js';
import { endpointOf } from './endpoint.js';
import { createOutputChannel, printThreadOutput } from './output.js';
import { watch } from './watchdog.js';

/** By way of a data URL, since a worker that starts from a file fails under an inherited `--input-type`. */
function entryUrl(): URL {
  const source = `import ${JSON.stringify(new URL('./worker-entry.js', import.meta.url))}`;
  return new URL(`data:text/javascript,${encodeURIComponent(source)}`);
}

export type SharedBriefing = Omit<
  Briefing,
  'thread' | 'label' | 'beacon' | 'meters' | 'bulletinsBefore' | 'bulletins' | 'control' | 'output'
>;

/** The main thread's end of one worker. */
export class WorkerThread implements ThreadHandle {
  readonly #worker: Worker | undefined;
  readonly #bulletins: MessagePort;
  readonly #control: Remote<Control>;
  readonly #beacon: BeaconReader;
  /** Node gives the error, if at all, apart from the exit. */
  #verdict: Omit<Exit, 'sightings'> | undefined;

  constructor(shared: SharedBriefing, launch: Launch) {
    const { thread, label, dispatcher, bulletinsBefore, meters } = launch;
    const [bulletins, control, beacon] = [new MessageChannel(), new MessageChannel(), createBeaconBuffer()];
    const output = createOutputChannel();
    const corecast: Briefing = {
      ...shared,
      thread,
      label,
      beacon,
      meters,
      bulletinsBefore,
      bulletins: bulletins.port2,
      control: control.port2,
      output,
    };
    this.#bulletins = bulletins.port1;
    this.#control = wrap<Control>(endpointOf(control.port1));
    this.#beacon = new BeaconReader(beacon);
    // Only the worker itself should keep the process alive.
    control.port1.unref();

    let unwatch = (): void => {};
    const exited = (code: number): void => {
      unwatch();
      bulletins.port1.close();
      control.port1.close();
      output.port.close();
      printThreadOutput();
      launch.onExit(this.#exit(code));
    };
    try {
      const transferList = [bulletins.port2, control.port2, output.port];
      const { resourceLimits } = dispatcher;
      this.#worker = new Worker(entryUrl(), {
        name: label.thread,
        workerData: { corecast },
        transferList,
        env: SHARE_ENV,
        // Node gives a worker no arguments, and this one no file. The program's file must not seem to be the one that runs.
        argv: ['corecast', ...process.argv.slice(2)],
        resourceLimits,
      });
      this.#worker.on('error', (error) => this.#blame(error)).once('exit', exited);
      unwatch = this.#watch(this.#worker, launch, new Doorbell(shared.doorbells, slotOf(thread)));
    } catch (error) {
      this.#blame(error);
      setImmediate(exited, 1);
    }
  }

  post(bulletin: Bulletin): void {
    this.#bulletins.postMessage(bulletin, bulletin.kind === 'linked' ? bulletin.links.map(({ port }) => port) : []);
  }

  whenIdle(): Promise<string> {
    return this.#control.whenIdle();
  }

  retire(): Promise<void> {
    return this.#control.retire();
  }

  account(): Promise<Account> {
    return this.#control.account();
  }

  branch(query: TreeQuery): Promise<Branch> {
    return this.#control.branch(query);
  }

  beat(): number {
    return this.#beacon.beat;
  }

  kill(): void {
    void this.#worker?.terminate();
    this.#worker?.unref();
  }

  sightings(): readonly Sighting[] {
    return this.#beacon.sightings();
  }

  usage(): Usage {
    const { active = 0, utilization = 0 } = this.#worker?.performance.eventLoopUtilization() ?? {};
    return { busyMs: active, utilization };
  }

  #watch(worker: Worker, launch: Launch, doorbell: Doorbell): () => void {
    const kill = (blockedMs: number): void => {
      this.#verdict ??= {
        reason: 'watchdog',
        how: `was killed after being held for ${blockedMs} ms (max-handler-time)`,
      };
      void worker.terminate();
    };
    return watch(
      {
        beacon: this.#beacon,
        idleMs: () => worker.performance.eventLoopUtilization().idle,
        poke: () => doorbell.alarm(),
        isPaused: () => isPaused(worker.threadId),
        warn: (blockedMs) => launch.onBlocked(blockedMs, this.sightings()),
        kill,
      },
      launch.dispatcher,
    );
  }

  #blame(cause: unknown): void {
    const outOfMemory = (cause as NodeJS.ErrnoException | null)?.code === 'ERR_WORKER_OUT_OF_MEMORY';
    this.#verdict ??= outOfMemory
      ? { reason: 'out-of-memory', how: 'ran out of memory', cause }
      : { reason: 'error', how: `died of an error: ${messageOf(cause)}`, cause };
  }

  #exit(code: number): Exit {
    const verdict = this.#verdict ?? { reason: 'exit', how: `exited with code ${code}` };
    if (this.#beacon.beat !== 0) return { ...verdict, sightings: this.sightings() };
    return { ...verdict, reason: 'failed-to-start', how: `could not start: it ${verdict.how}`, sightings: [] };
  }
}
