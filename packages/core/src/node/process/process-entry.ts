/** What a dispatcher's child process runs. Its main thread runs none of the program's code, so it is always free to act. */
import { createWorker } from '../create-worker.js';
import { killGroup } from './child-process.js';
import type { ToChild } from './process-data.js';

// The channel closes however the parent ends. Only a signal can end a process one of whose threads is stuck in native code.
process.on('disconnect', () => killGroup(process.pid));
if (!process.connected) killGroup(process.pid);
// A service manager sends these to every process. The parent gets them too, and decides.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});

const early: ToChild[] = [];
const started = new Promise<void>((resolve) => process.once('message', () => resolve()));
process.on('message', (message: ToChild) => early.push(message));
// A worker's limits cannot be changed, so one is started ahead for a dispatcher that sets none.
const prestarted = createWorker('isolated', {}, 'isolated-entry');
const [{ monitorThread }] = await Promise.all([import('./process-monitor.js'), started]);
process.removeAllListeners('message');
monitorThread(early, prestarted);
