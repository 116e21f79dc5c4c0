/** What a dispatcher's child process runs. Its main thread runs none of the program's code, so it is always free to act. */
import { createWorker } from '../create-worker.js';

// A service manager sends the first three to every process, and the parent decides. The last would open the inspector.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGUSR1']) process.on(signal, () => {});

// The worker boots while the monitor loads. Its limits cannot be changed, so it serves a dispatcher that sets none.
const prestarted = createWorker('isolated', {}, 'isolated-entry');
const { monitorProcess } = await import('./process-monitor.js');
monitorProcess(prestarted);
