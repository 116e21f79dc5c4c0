import { threadId } from 'node:worker_threads';
import { resource } from 'corecast';
import { note } from './board.js';
import { Subject } from './subject.js';

let connections = 0;
let attempts = 0;

export const database = resource(import.meta.url, 'database', {
  async create(config) {
    await new Promise(setImmediate);
    return { url: config.getString('app.url'), thread: threadId, number: ++connections };
  },
  dispose: ({ board, label }) => board && note(board, `${label} disposed`),
});

export const fakeDatabase = resource(import.meta.url, 'fakeDatabase', { create: () => ({ url: 'fake' }) });

export const flaky = resource(import.meta.url, 'flaky', {
  create() {
    if (++attempts === 1) throw new Error('not yet');
    return { attempts };
  },
});

export const leaky = resource(import.meta.url, 'leaky', {
  create: () => ({}),
  dispose() {
    throw new Error('cannot let go');
  },
});

const RESOURCES = { database, flaky, leaky };

export class User extends Subject {
  static module = import.meta.url;
  #onStop;

  use(name) {
    return this.ctx.use(RESOURCES[name]);
  }

  /** Has this actor's stop and the database's disposal noted. */
  async trace(board, label) {
    Object.assign(await this.ctx.use(database), { board, label });
    this.#onStop = () => note(board, `${label} stopped`);
  }

  async postStop() {
    await new Promise(setImmediate);
    this.#onStop?.();
  }
}
