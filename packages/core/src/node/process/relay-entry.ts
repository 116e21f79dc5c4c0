/** What a relay runs. It starts the child process first, so that the two boot side by side. */
import { receiveWorkerData } from '../create-worker.js';
import { spawnChild } from './child-process.js';
import type { RelayData } from './process-data.js';

const spawned = spawnChild();
const [{ superviseChild }, data] = await Promise.all([import('./child-supervisor.js'), receiveWorkerData<RelayData>()]);
superviseChild(data, spawned);
