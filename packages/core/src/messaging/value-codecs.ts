import { Codec, type CodecHost } from '@corecast/wire';
import type { DispatcherSettings, Settings } from '../config/index.js';
import type { ThreadTable } from '../dispatch/thread-table.js';

/**
 * One thread's codecs for the program's values. What goes to a child process needs one that refuses shared memory and ports.
 * A thread in a child process uses that one for everything, so no refusal depends on whether two actors share the process.
 * Either reads what the other writes.
 */
export class ValueCodecs {
  /** For decoding, and for receivers on this thread. */
  readonly own: Codec;
  readonly #betweenProcesses: Codec;
  readonly #settings: Settings;
  readonly #table: ThreadTable;

  constructor(host: CodecHost, settings: Settings, table: ThreadTable, slot: number) {
    const limits = { maxBytes: settings.wire.maxMessageBytes, maxDepth: settings.wire.maxMessageDepth };
    this.#settings = settings;
    this.#table = table;
    this.#betweenProcesses = new Codec(host, { ...limits, betweenProcesses: true });
    this.own = this.#isProcess(slot) ? this.#betweenProcesses : new Codec(host, limits);
  }

  forDispatcher({ isolation }: DispatcherSettings): Codec {
    return isolation === 'process' ? this.#betweenProcesses : this.own;
  }

  forSlot(slot: number): Codec {
    // In a child process, a look at the table would be a round trip.
    return this.own === this.#betweenProcesses || this.#isProcess(slot) ? this.#betweenProcesses : this.own;
  }

  /** For a value that may go to any of these. */
  forAll(slots: readonly number[]): Codec {
    return slots.some((slot) => this.forSlot(slot) !== this.own) ? this.#betweenProcesses : this.own;
  }

  #isProcess(slot: number): boolean {
    return this.#settings.dispatcherAt(this.#table.dispatcherIndex(slot)).isolation === 'process';
  }
}
