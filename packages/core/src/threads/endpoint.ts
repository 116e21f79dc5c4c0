import type { MessagePort } from 'node:worker_threads';
import type { Endpoint } from 'comlink';
import nodeAdapter from 'comlink/dist/umd/node-adapter.js';

/**
 * Has comlink listen with `on('message')`. For `addEventListener` Node builds a `MessageEvent`, and newer versions load
 * all of undici to do so. The cast is needed because comlink declares this CommonJS export as a default export.
 */
export const endpointOf = nodeAdapter as object as (port: MessagePort) => Endpoint;
