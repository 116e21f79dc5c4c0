/** A bare child process that echoes over the channel that `fork` gives it. This file is also the child. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const FILE = fileURLToPath(import.meta.url);

if (process.argv[1] === FILE) process.on('message', (value) => process.send(value));

/** One process. Its answers come in order, so calls need no ids. JSON is Node's default, and its faster choice for numbers. */
export function open({ payload }) {
  const child = fork(FILE, { serialization: payload === 'number' ? 'json' : 'advanced' });
  const waiting = [];
  child.on('message', (value) => waiting.shift()(value));
  const call = (value) =>
    new Promise((resolve) => {
      waiting.push(resolve);
      child.send(value);
    });
  const close = () => {
    child.disconnect();
    return once(child, 'exit');
  };
  return { call, close };
}
