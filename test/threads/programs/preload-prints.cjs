if (!require('node:worker_threads').isMainThread) for (const line of ['p', 'q', 'r']) console.log(line);
