import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ActorSystem } from '@corecast/core';
import { implOf, messageOf } from '@corecast/core/internal';
import { FindingTracker } from '../findings/tracker.js';
import { READINGS_KEPT, readStats } from '../stats/readings.js';
import { composeUpdate } from '../view/compose.js';
import type { EndReason } from '../view/update.js';

const INTERVAL_MS = 1000;
/** An update needs two readings. A short first interval keeps the page from waiting. */
const FIRST_INTERVAL_MS = 250;

/** Sends all open pages the same update each second, as server-sent events. It does nothing while no page is open. */
export class UpdateStream {
  readonly #system: ActorSystem;
  readonly #pages = new Set<ServerResponse>();
  #isRunning = false;

  constructor(system: ActorSystem) {
    this.#system = system;
  }

  add(page: ServerResponse): void {
    this.#pages.add(page);
    page.on('close', () => this.#pages.delete(page));
    page.flushHeaders();
    if (!this.#isRunning) void this.#run();
  }

  end(reason: EndReason): void {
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
        this.#send(`data: ${JSON.stringify(composeUpdate(system.name, readings, tracker.update(readings)))}\n\n`);
        await due;
      }
    } catch (err) {
      // An observer must not crash the program. The pages reconnect.
      reporter.log('error', { err }, `The inspector cannot read the system: ${messageOf(err)}`);
      for (const page of this.#pages) page.destroy();
    } finally {
      this.#isRunning = false;
    }
  }

  /** Each update is complete, so a slow page can skip some, and nothing is buffered for it. */
  #send(event: string): void {
    for (const page of this.#pages) if (!page.writableNeedDrain) page.write(event);
  }
}
