import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ActorSystem } from '@corecast/core';
import { implOf, messageOf } from '@corecast/core/internal';
import { FindingTracker } from '../findings/tracker.js';
import { BlockWatch } from '../stats/block-watch.js';
import { READINGS_KEPT, readStats } from '../stats/readings.js';
import { composeUpdate } from '../view/compose.js';
import type { EndReason } from '../view/update.js';

const INTERVAL_MS = 1000;
/** An update needs two readings. A short first interval keeps the page from waiting. */
const FIRST_INTERVAL_MS = 250;
/**
 * A browser opens six connections to a server for all its tabs, and each stream holds one. With more streams than this, the
 * pages are told to reconnect after each update, so that their other requests get a turn.
 */
const MAX_LASTING_STREAMS = 3;

/** Sends all open pages the same update each second, as server-sent events. It takes no reading while no page is open. */
export class UpdateStream {
  readonly #system: ActorSystem;
  readonly #pages = new Set<ServerResponse>();
  readonly #runId = randomUUID();
  readonly #blocks: BlockWatch;
  #latest: { readonly at: number; readonly event: string } | undefined;
  #isRunning = false;

  constructor(system: ActorSystem) {
    this.#system = system;
    this.#blocks = new BlockWatch(() => implOf(system).statsCollector.watchThreads());
  }

  /** @param after the `at` of the last update that a reconnecting page has had */
  add(page: ServerResponse, after: number): void {
    this.#pages.add(page);
    page.on('close', () => this.#pages.delete(page));
    page.flushHeaders();
    if (this.#latest !== undefined && this.#latest.at > after) this.#send(page, this.#latest.event);
    if (!this.#isRunning) void this.#run();
  }

  end(reason: EndReason): void {
    this.#blocks.close();
    for (const page of this.#pages) page.end(`event: end\ndata: ${reason}\n\n`);
    this.#pages.clear();
  }

  async #run(): Promise<void> {
    const system = this.#system;
    const { settings, reporter } = implOf(system).runtime;
    // An entity may take `hand-over-timeout` to drain, and a member that dies meanwhile a lease to be downed.
    const handOverMs = settings.cluster.handOverMs + settings.cluster.leaseMs;
    const tracker = new FindingTracker(
      (dispatcher) => settings.dispatcher(dispatcher).blockedThreadWarningMs,
      handOverMs,
    );
    this.#isRunning = true;
    try {
      let readings = [await readStats(system)];
      await sleep(FIRST_INTERVAL_MS, undefined, { ref: false });
      while (this.#pages.size > 0) {
        const due = sleep(INTERVAL_MS, undefined, { ref: false });
        readings = [...readings, await readStats(system)].slice(-READINGS_KEPT);
        const findings = tracker.update(readings, this.#blocks.mainBlocks);
        const update = composeUpdate({ system: system.name, run: this.#runId }, readings, findings);
        this.#latest = { at: update.at, event: `data: ${JSON.stringify(update)}\n\n` };
        for (const page of this.#pages) this.#send(page, this.#latest.event);
        await due;
      }
    } catch (err) {
      // An observer must not crash the program. The pages reconnect.
      reporter.log('error', { err }, `The inspector cannot read the system: ${messageOf(err)}`);
      for (const page of this.#pages) page.destroy();
    } finally {
      this.#isRunning = false;
      this.#latest = undefined;
    }
  }

  /** Each update is complete, so a slow page can skip some, and nothing is buffered for it. */
  #send(page: ServerResponse, event: string): void {
    const isCrowded = this.#pages.size > MAX_LASTING_STREAMS;
    if (!page.writableNeedDrain) page.write(isCrowded ? `${event}event: reconnect\ndata:\n\n` : event);
  }
}
