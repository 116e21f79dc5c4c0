import { isMainThread } from 'node:worker_threads';
import { contextKey, resource } from 'corecast';

export const counters = { lazyLoads: 0 };
export const requestId = contextKey('requestId');
export const prices = resource(import.meta.url, 'prices', { create: () => new Map([['tea', 300]]) });
export const where = () => (isMainThread ? 'main' : 'worker');
