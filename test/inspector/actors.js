import { setTimeout as sleep } from 'node:timers/promises';
import { Actor } from 'corecast';

export class Clerk extends Actor {
  static module = import.meta.url;

  ping() {
    return 'pong';
  }

  async file(ms) {
    await sleep(ms);
  }

  compute(ms) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  }

  fail(message) {
    throw new Error(message);
  }

  /** Holds the thread until the gate is opened. */
  block(gate) {
    Atomics.store(gate, 1, 1);
    Atomics.notify(gate, 1);
    Atomics.wait(gate, 0, 0);
  }

  /** For a cluster's entity, to which shared memory cannot be sent. */
  async blockAtGateOf(keeper) {
    this.block(...(await keeper.ask.notes()));
  }

  exit() {
    process.exit();
  }

  beget(count) {
    for (let index = 0; index < count; index++) this.ctx.spawn(Leaf, { near: this.ctx.self });
  }

  adopt(name) {
    return this.ctx.ready(this.ctx.spawn(Leaf, { name }));
  }
}

export class Leaf extends Actor {
  static module = import.meta.url;
}

export class Player extends Actor {
  static module = import.meta.url;

  hit(other) {
    other.tell.hit(this.ctx.self);
  }
}

export class Account extends Actor {
  static module = import.meta.url;
  static typeName = 'account';

  fail(message) {
    throw new Error(message);
  }

  ping() {}
}
