import { threadId } from 'node:worker_threads';
import { Actor } from 'corecast';

export class Device extends Actor {
  static module = import.meta.url;
  #id;
  #count = 0;
  #listener;

  constructor(id) {
    super();
    this.#id = id;
  }

  postStop() {
    this.#listener?.tell.add(`${this.#id} stops`);
  }

  report(listener, item) {
    this.#listener = listener;
    listener.tell.add(item);
  }

  describe() {
    return { id: this.#id, self: this.ctx.self, threadId };
  }

  describeOthers(ids) {
    return Promise.all(ids.map((id) => this.ctx.entity(Device, id).ask.describe()));
  }

  count() {
    return ++this.#count;
  }

  quit() {
    void this.ctx.stop();
  }

  fail() {
    throw new Error('boom');
  }

  exit() {
    process.exit(1);
  }
}

export class Mayfly extends Device {
  static module = import.meta.url;
  static passivation = { idle: 0 };
}
