import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ActorSystem } from '@corecast/core';
import { engineOf, messageOf } from '@corecast/core/seams';
import { composeFrame } from '../compose.js';
import { Board } from '../findings/board.js';
import type { Ending } from '../frame.js';
import { readStats } from '../readings.js';
import { TREND_LENGTH } from '../trend.js';

const INTERVAL_MS = 1000;
/** A frame takes two readings, and the first frame should not keep the page waiting. */
const FIRST_INTERVAL_MS = 250;

/** Sends every open page the same frame each second, as server-sent events. While none is open, it does nothing. */
export class Feed {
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

  end(ending: Ending): void {
    for (const page of this.#pages) page.end(`event: end\ndata: ${ending}\n\n`);
    this.#pages.clear();
  }

  async #run(): Promise<void> {
    const system = this.#system;
    const { settings, reports } = engineOf(system).stage;
    // An entity may take the one to finish its mailbox, and a member that dies meanwhile the other to be struck.
    const handOverMs = settings.cluster.handOverMs + settings.cluster.leaseMs;
    const board = new Board((dispatcher) => settings.dispatcher(dispatcher).blockedThreadWarningMs, handOverMs);
    this.#isRunning = true;
    try {
      let trend = [await readStats(system)];
      await sleep(FIRST_INTERVAL_MS, undefined, { ref: false });
      while (this.#pages.size > 0) {
        const due = sleep(INTERVAL_MS, undefined, { ref: false });
        trend = [...trend, await readStats(system)].slice(-TREND_LENGTH);
        this.#send(`data: ${JSON.stringify(composeFrame(system.name, trend, board.review(trend)))}\n\n`);
        await due;
      }
    } catch (err) {
      // What only watches must not bring the program down. The pages connect again.
      reports.log('error', { err }, `The inspector cannot read the system: ${messageOf(err)}`);
      for (const page of this.#pages) page.destroy();
    } finally {
      this.#isRunning = false;
    }
  }

  /** Each frame is whole, so a page that reads too slowly can miss some, and nothing piles up for it. */
  #send(event: string): void {
    for (const page of this.#pages) if (!page.writableNeedDrain) page.write(event);
  }
}
