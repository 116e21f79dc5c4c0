/** What a relay runs. */
import { receiveWorkerData } from '../create-worker.js';
import { spawnChild } from './child-process.js';
import { superviseChild } from './child-supervisor.js';
import type { RelayData } from './process-data.js';

const data = await receiveWorkerData<RelayData>();
superviseChild(data, spawnChild(data.args));
