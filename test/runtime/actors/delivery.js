import { once } from 'node:events';
import { Actor, Rejection } from 'corecast';
import { blockUntil, note, until } from './board.js';
import { Subject } from './subject.js';

export class OutOfStock extends Rejection {
  static module = import.meta.url;
}

export class Clerk extends Subject {
  static module = import.meta.url;

  detach(board, thrown) {
    const work = until(board, 'release').then(() => (thrown === undefined ? 'done' : Promise.reject(thrown)));
    return this.ctx.detach(work);
  }

  async awaitAbort(board) {
    const { messageSignal } = this.ctx;
    note(board, 'waiting');
    await once(messageSignal, 'abort');
    note(board, 'aborted');
    await until(board, 'release');
    this.add('ran to its end');
  }

  askSelf() {
    return this.ctx.self.ask.echo(1).catch((error) => error);
  }

  async askSelfLater(timeout) {
    await new Promise(setImmediate);
    return this.askWithin(timeout, this.ctx.self, 'echo');
  }

  askWithin(timeout, ref, method, ...args) {
    const { ask } = ref.with({ timeout });
    return ask[method](...args).catch((error) => error);
  }

  sellOut() {
    throw new OutOfStock('none left', { code: 'OUT_OF_STOCK', details: { sku: 7 } });
  }
}

export class Base extends Actor {
  inherited() {
    return 'inherited';
  }
}

export class Guarded extends Base {
  static module = import.meta.url;
  #calls = [];
  field = () => this.#touch('field');

  get getter() {
    return this.#touch('getter');
  }

  static statically() {}

  postStop() {
    this.#touch('postStop');
  }

  calls() {
    return this.#calls;
  }

  #touch(what) {
    this.#calls.push(what);
    return () => {};
  }
}

/** Sizes that go straight into a ring, wrap around a small one, and go by the channel. */
const SIZES = [0, 7, 90, 0, 400, 3, 1500, 0, 31, 70_000];

/** Sends numbered messages of every size, and checks those that it gets. */
export class Flooder extends Actor {
  static module = import.meta.url;
  #received = 0;
  #faults = [];

  /** The peer's thread reads nothing before `resume` is noted, so its ring is sure to fill. */
  flood(peer, count, board, name, resume) {
    for (let number = 0; number < count; number++) peer.tell.take(number, payloadOf(number));
    if (board !== undefined) {
      note(board, name);
      blockUntil(board, resume);
    }
    return this.ctx.detach(peer.ask.tally());
  }

  take(number, payload) {
    if (number !== this.#received++ || payload !== payloadOf(number)) this.#faults.push(number);
  }

  tally() {
    return { received: this.#received, faults: this.#faults.slice(0, 10) };
  }
}

function payloadOf(number) {
  const size = SIZES[number % SIZES.length];
  return String(number % 10).repeat(size > 10_000 && number % 500 !== 9 ? 1 : size);
}

export class Talker extends Subject {
  static module = import.meta.url;

  tellThenBlock(ref, board) {
    ref.tell.note(board, 'arrived');
    return this.block(board, 'arrived');
  }

  /** Begins once the main thread is held, and also spawns on the peer's thread. */
  async rally(peer, rounds, board) {
    blockUntil(board, 'main is held');
    let total = 0;
    for (let round = 0; round < rounds; round++) total += await peer.ask.echo(1);
    total += await this.spawn({ near: peer }).ask.echo(1);
    note(board, `rallied ${total}`);
  }

  /** Leaves a child's create frame unsent behind a full ring, and hands its ref to `receiver`. */
  spawnBehindBacklog(neighbour, receiver, board, thenExit) {
    for (let number = 0; number < 500; number++) neighbour.tell.echo(number);
    receiver.tell.add(this.spawn({ near: neighbour }));
    blockUntil(board, 'send the backlog');
    if (thenExit) process.exit(1);
  }

  floodUntilRefused(ref, bytes) {
    for (let sent = 0; sent < 100_000; sent++) {
      try {
        ref.tell.add('x'.repeat(bytes));
      } catch (error) {
        return { sent, error };
      }
    }
    return { sent: Infinity };
  }
}
