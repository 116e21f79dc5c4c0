import { availableParallelism } from 'node:os';
import type { MessagePort } from 'node:worker_threads';
import type { Doorbells } from '@corecast/wire';
import type { ThreadId } from '../actor/address.js';
import type { ThreadEvent } from '../actor/events.js';
import type { SettingsData } from '../config/index.js';
import type { Surveyed } from '../observe/account.js';
import type { Commons } from '../stage/facilities.js';
import { type IdleOptions, sleep } from './idleness.js';
import type { OutputChannel } from './output.js';

/** What a worker starts with, as `workerData.corecast`. */
export interface Briefing {
  readonly thread: ThreadId;
  readonly label: ThreadEvent;
  readonly settings: SettingsData;
  readonly table: SharedArrayBuffer;
  readonly doorbells: Doorbells;
  readonly entityTypes: SharedArrayBuffer;
  readonly beacon: SharedArrayBuffer;
  readonly meters: SharedArrayBuffer;
  readonly logLevel: Commons['logLevel'];
  readonly substitutes: ReadonlyMap<string, string>;
  readonly entryUrl: string | undefined;
  readonly bulletinsBefore: number;
  readonly bulletins: MessagePort;
  readonly control: MessagePort;
  readonly output: OutputChannel;
}

/** What the main thread can call on a worker. */
export interface Control extends Surveyed {
  whenIdle(): Promise<string>;
  retire(): Promise<void>;
}

export function pollingOf({ settings }: Commons): IdleOptions {
  return { pollMs: settings.wire.pollMs, cores: Math.min(settings.cores, availableParallelism()), sleep };
}
