/** What a dispatcher's child process runs. Its main thread runs none of the program's code, so it is always free to act. */
import { createWorker } from '../create-worker.js';
import { endProcess, killOwnGroup, tellRelay } from './parent-channel.js';
import type { Start } from './process-data.js';

/** A service manager sends the first three to every process, and the parent decides. The last would open the inspector. */
const IGNORED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGUSR1'];

// The channel closes however the parent ends.
process.on('disconnect', killOwnGroup);
if (!process.connected) killOwnGroup();
// Node's own exit would wait for a thread that is stuck, and leave behind what the actors have started.
process.on('uncaughtException', (cause) =>
  endProcess({ reason: 'error', how: `died of an error in its process: ${cause}`, cause, runningHandlers: [] }),
);
for (const signal of IGNORED_SIGNALS) process.on(signal, () => {});

// A worker's limits cannot be changed, so one is started ahead for a dispatcher that sets none.
const prestarted = createWorker('isolated', {}, 'isolated-entry');
const { monitorThread } = await import('./process-monitor.js');
// A preloaded module may be listening.
process.removeAllListeners('message');
process.once('message', ({ data }: Start) => process.on('message', monitorThread(data, prestarted)));
tellRelay({ kind: 'listening' });
