import { isMainThread } from 'node:worker_threads';
import { Actor } from 'corecast';
import { Durable } from 'corecast/persistence';

export class Point {
  static module = import.meta.url;

  constructor(x, y) {
    Object.assign(this, { x, y });
  }
}

export class Money {
  static module = import.meta.url;
  static encode = (money) => money.#cents;
  static decode = (cents) => new Money(cents);
  #cents;

  constructor(cents) {
    this.#cents = cents;
  }

  get cents() {
    return this.#cents;
  }
}

/** The journal has a class of this name too. */
export class Receipt {
  static module = import.meta.url;
  number = 7;
}

export class Overdrawn extends RangeError {
  static module = import.meta.url;
}

export class Diary extends Actor {
  static module = import.meta.url;
  #entries;

  constructor(...entries) {
    super();
    this.#entries = entries;
  }

  write(...entries) {
    return this.#entries.push(...entries);
  }

  read() {
    return this.#entries;
  }

  fail() {
    throw new Error('torn page');
  }

  /** In the kit it would end the test's process. */
  exit() {
    if (!isMainThread) process.exit(1);
    throw new Error('would exit');
  }

  greet(ref) {
    ref.tell.add('hello');
    this.ctx.parent.tell.add('greeted');
  }

  async consult(ref) {
    this.write(await ref.ask.advise());
  }

  async remindSelf(entry) {
    this.ctx.self.tell.write(`${entry} at once`);
    await undefined;
    this.ctx.self.tell.write(`${entry} later`);
  }

  tickThrice(done, left = 3) {
    this.write(`tick ${left}`);
    if (left > 1) this.ctx.timers.once('tick', 5).tickThrice(done, left - 1);
    else done.tell.add('ticked');
  }

  pipe(entry) {
    return this.ctx.detach(new Promise((piped) => this.ctx.pipe(Promise.resolve(), () => piped(this.write(entry)))));
  }

  async delegate(entry) {
    await this.ctx.spawn(Clerk).ask.report(entry);
  }

  postponeWrites(on) {
    this.ctx.become(on ? { write: 'stash' } : {});
  }

  async *pages() {
    yield* this.#entries;
  }
}

export class Clerk extends Actor {
  static module = import.meta.url;

  report(entry) {
    this.ctx.parent.tell.write(entry);
  }
}

/** It has no id, and so is stored under its path. */
export class Setting extends Durable {
  static module = import.meta.url;
  static typeName = 'setting';

  initialState() {
    return 'none';
  }

  async swap(value) {
    const before = this.state;
    await this.save(value);
    return before;
  }
}
