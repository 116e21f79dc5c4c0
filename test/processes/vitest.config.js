import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import base, { inProcesses } from '../../vitest.config.js';

/** The files that test actors on real threads. */
const FILES = [
  'actors/{async-context,delivery,events,fast-paths,lifecycle,logging,resources}',
  'calls/*',
  'entities/threads',
  'mailboxes/{memory,overload}',
  'observing/{chains,threads,tracing,tree}',
  'persistence/{operations,threads}',
  'routers/{elastic-threads,functions,map,pools,priorities,threads}',
  'supervision/grid',
  'threads/{faults,idle-timeout,links,output}',
  'values/values',
];

export default defineConfig({
  root: fileURLToPath(new URL('../..', import.meta.url)),
  test: { ...base.test, ...inProcesses(FILES), projects: undefined },
});
