import { AsyncLocalStorage } from 'node:async_hooks';
import { threadId } from 'node:worker_threads';
import { Rejection, transfer } from 'corecast';
import { blockUntil, note } from '../../runtime/actors/board.js';

export const notATask = 1;

export class Parcel {
  static module = import.meta.url;
  weight = 3;
}

export const echo = (value) => value;
export const thread = () => threadId;
export const unsendable = () => ({ callback() {} });
export const crash = () => process.exit(1);

export function record(board, text) {
  note(board, text);
}

export function hold(board, name) {
  note(board, `${name} began`);
  blockUntil(board, 'release');
  note(board, `${name} ended`);
  return threadId;
}

export function spin(board) {
  note(board, 'spinning');
  for (;;);
}

export async function fail(rejects) {
  if (rejects) throw new Rejection('declined', { code: 'DECLINED' });
  throw Object.assign(new RangeError('broken', { cause: 'why' }), { field: 7 });
}

export function greet(port) {
  port.postMessage('hello');
  return transfer({ port }, [port]);
}

export function swapEnv(name, value) {
  const before = process.env[name];
  process.env[name] = value;
  return before;
}

const tenant = new AsyncLocalStorage();

/** Returns the store that it found, before and after an `await`, and leaves one behind. */
export async function enterTenant(name) {
  const found = [tenant.getStore()];
  tenant.enterWith(name);
  await undefined;
  return [...found, tenant.getStore()];
}
