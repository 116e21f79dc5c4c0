import { fork } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { Collector } from '../fixtures/system.js';

const QUICK = { 'poll-interval': '50ms', 'retry-backoff': { min: '10ms', max: '100ms' } };

/** program.js in a process of its own, which ends with the test. */
export class Service {
  /** The texts of its warnings and errors. */
  logs = new Collector();
  #child;
  #ended;
  #calls = new Map();
  #count = 0;

  /** @param settings for `corecast.persistence` */
  constructor(settings) {
    const args = [JSON.stringify({ ...QUICK, ...settings })];
    this.#child = fork(new URL('program.js', import.meta.url), args, { execArgv: [] });
    this.#child.on('message', ({ log, number, value, error }) => {
      if (log !== undefined) return this.logs.add(log);
      const { resolve, reject } = this.#calls.get(number);
      this.#calls.delete(number);
      if (error === undefined) resolve(value);
      else reject(Object.assign(new Error(), error));
    });
    // Both, so that every answer which it has sent has been read.
    this.#ended = Promise.all([once(this.#child, 'exit'), once(this.#child, 'disconnect')]).then(([[, signal]]) => {
      for (const { reject } of this.#calls.values()) reject(gone());
      return signal;
    });
    onTestFinished(() => this.kill());
  }

  /** With its store open, and its projection running. */
  static async start(settings) {
    const service = new Service(settings);
    await service.call('open');
    await service.call('project');
    return service;
  }

  get pid() {
    return this.#child.pid;
  }

  get alive() {
    return this.#child.connected;
  }

  call(name, ...args) {
    if (!this.alive) return Promise.reject(gone());
    return new Promise((resolve, reject) => {
      this.#calls.set(++this.#count, { resolve, reject });
      // A send fails only if the process has ended, and that rejects the call.
      this.#child.send({ number: this.#count, name, args }, () => {});
    });
  }

  logged(pattern) {
    return this.logs.find((text) => pattern.test(text));
  }

  /** Resolves with the signal that ended it. */
  kill() {
    this.#child.kill('SIGKILL');
    return this.#ended;
  }

  async stop() {
    await this.call('terminate');
    await this.kill();
  }
}

function gone() {
  return Object.assign(new Error('The process has ended'), { code: 'GONE' });
}
