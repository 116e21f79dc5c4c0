import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { ActorSystem } from 'corecast';
import { parseString } from 'corecast/hocon';
import { afterAll, beforeAll, onTestFinished } from 'vitest';

/** `left` and `right` have one thread each, so a test decides which actors share one. */
const BASE_CONFIG = `
  corecast.cores = 2
  left.thread-pool-executor.fixed-pool-size = 1
  right.thread-pool-executor.fixed-pool-size = 1
  pinned.type = PinnedDispatcher
`;

/** Tests send from the main thread. */
export const PLACES = [
  { place: "on the sender's thread", dispatcher: 'main' },
  { place: 'on another thread', dispatcher: 'left' },
];

export const PAIRS = [
  { pair: 'on one worker', first: 'left', second: 'left' },
  { pair: 'on two workers', first: 'left', second: 'right' },
  { pair: 'on a worker and the main thread', first: 'left', second: 'main' },
];

/** Collects things, and lets a test wait for one. */
export class Tray {
  items = [];
  #waiters = [];

  add = (item) => {
    this.items.push(item);
    for (const wake of this.#waiters.splice(0)) wake();
  };

  async find(matches = () => true) {
    await this.#until(() => this.items.some(matches));
    return this.items.find(matches);
  }

  async first(count) {
    await this.#until(() => this.items.length >= count);
    return this.items.slice(0, count);
  }

  async #until(holds) {
    while (!holds()) await new Promise((resolve) => this.#waiters.push(resolve));
  }
}

async function start(config, options) {
  const logs = new Tray();
  const levels = ['trace', 'debug', 'info', 'warn', 'error', 'fatal'];
  const logger = Object.fromEntries(
    levels.map((level) => [level, (fields, message) => logs.add({ level, fields, message })]),
  );
  const system = await ActorSystem.start({ config: parseString(`${BASE_CONFIG}\n${config}`), logger, ...options });
  return { system, logs };
}

/** A system that ends with the test. */
export async function ownSystem(config = '', options = {}) {
  const started = await start(config, options);
  onTestFinished(() => started.system.terminate({ timeout: 4000 }));
  return started;
}

/** One system for a file or a `describe`. Its `system` and `logs` are there once the tests run. */
export function sharedSystem(config = '') {
  const shared = {};
  beforeAll(async () => void Object.assign(shared, await start(config)));
  afterAll(() => shared.system.terminate({ timeout: 4000 }));
  return shared;
}

/** The events of a topic, from now to the end of the test. */
export function listen(system, topic, matches = () => true) {
  const tray = new Tray();
  onTestFinished(system.events.subscribe(topic, (event) => matches(event) && tray.add(event)));
  return tray;
}

export function deadLettersTo(system, ref) {
  return listen(system, 'deadLetter', ({ recipient }) => recipient.id === ref.id);
}

/** A tray that actors on any thread fill with `ref.tell.add(item)`. */
export function inbox(system) {
  const tray = new Tray();
  return Object.assign(tray, { ref: system.expose({ add: tray.add }) });
}

/** What a promise rejects with. It is handled from this call on, so it can be awaited later. */
export function rejectionOf(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, and got ${String(value)}`)),
    (error) => error,
  );
}

export function thrownBy(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
  throw new Error('Expected a throw');
}

/** Runs a file of `programs/` in a process of its own. */
export function runProgram(name, ...args) {
  const child = spawn(process.execPath, [fileURLToPath(new URL(`programs/${name}`, import.meta.url)), ...args]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const [stdout, stderr] = [new Tray(), new Tray()];
  child.stdout.setEncoding('utf8').on('data', stdout.add);
  child.stderr.setEncoding('utf8').on('data', stderr.add);
  const ended = once(child, 'close').then(([code, signal]) => {
    return { code, signal, stdout: stdout.items.join(''), stderr: stderr.items.join('') };
  });
  return { child, ended, printed: (text) => stdout.find(() => stdout.items.join('').includes(text)) };
}
