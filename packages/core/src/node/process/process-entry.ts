/** What a dispatcher's child process runs. Its main thread runs none of the program's code, so it is always free to act. */
import { listenToRelay } from './parent-channel.js';
import { monitorThread } from './process-monitor.js';

// A service manager sends the first three to every process, and the parent decides. The last would open the inspector.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGUSR1']) process.on(signal, () => {});

listenToRelay(monitorThread);
