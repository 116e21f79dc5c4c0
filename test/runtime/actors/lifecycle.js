import { once } from 'node:events';
import { Actor } from 'corecast';
import { note, until } from './board.js';
import { Subject } from './subject.js';

/** Notes each step of its life under its name. */
export class Traced extends Subject {
  static module = import.meta.url;
  #name = this.ctx.self.path.split('/').at(-1);
  #board;
  #slowStart;

  constructor(board, { slowStart = false } = {}) {
    super();
    this.#board = board;
    this.#slowStart = slowStart;
    this.#note('constructed');
  }

  async preStart() {
    if (this.#slowStart) await until(this.#board, 'may start');
    this.#note('started');
  }

  postStop() {
    this.#note('stopped');
  }

  onTerminated(ref) {
    this.#note(`heard of ${ref.path.split('/').at(-1)}`);
  }

  spawnTraced(options) {
    return this.ctx.spawn(Traced, { args: [this.#board], ...options });
  }

  async awaitSignal() {
    const { signal } = this.ctx;
    this.#note('waits');
    await once(signal, 'abort');
    return 'aborted';
  }

  noteAbort() {
    this.ctx.signal.addEventListener('abort', () => this.#note('aborted'));
  }

  async stopAndGoOn(ref) {
    await this.ctx.stop(ref);
    this.#note('went on');
    return 'answered';
  }

  async outstay() {
    this.#note('waits');
    await until(this.#board, 'release');
    try {
      this.ctx.spawn(Subject);
      this.#note('spawned');
    } catch (error) {
      this.#note(error.code);
    }
    this.#note('is done');
    return 'too late';
  }

  #note(what) {
    note(this.#board, `${this.#name} ${what}`);
  }
}

export class FailsToStart extends Actor {
  static module = import.meta.url;
  #where;

  constructor(where) {
    super();
    this.#where = where;
    if (where === 'constructor') throw new Error('no constructor');
    if (where === 'exit') process.exit(1);
  }

  async preStart() {
    throw new Error(`no ${this.#where}`);
  }

  ping() {}
}

/** Spawns a child of the same name again as soon as it hears that the last has stopped. */
export class Reviver extends Actor {
  static module = import.meta.url;
  #options;
  #observer;

  constructor(options, observer) {
    super();
    this.#options = options;
    this.#observer = observer;
  }

  preStart() {
    this.#revive();
  }

  onTerminated() {
    this.#revive();
  }

  #revive() {
    this.#observer.tell.add(this.ctx.watch(this.ctx.spawn(Subject, this.#options)));
  }
}

export class Host extends Subject {
  static module = import.meta.url;

  exposeCounter() {
    let count = 0;
    return this.ctx.expose({ next: () => ++count, thread: () => this.thread() }, { name: 'counter' });
  }

  pool(options) {
    return this.ctx.pool(Subject, options);
  }

  /** Has `slow-to-load.js` wait for this board when this thread imports it. */
  delayLoading(board) {
    globalThis.loadingBoard = board;
  }
}
