import { Actor, Rejection } from 'corecast';
import { EventSourced } from 'corecast/persistence';
import { blockUntil, note, until } from '../../runtime/actors/board.js';

export class Hand extends Actor {
  static module = import.meta.url;

  echo(value) {
    return value;
  }

  fail(text = 'boom') {
    throw new RangeError(text);
  }

  refuse() {
    throw new Rejection('no', { code: 'REFUSED' });
  }

  exit() {
    process.exit(1);
  }

  /** Holds the mailbox until `gate` answers. */
  async wait(gate) {
    await gate.with({ timeout: Infinity }).ask.pass();
  }

  /** Holds the mailbox. */
  async hold(board) {
    note(board, 'holding');
    await until(board, 'release');
  }

  /** Holds the thread. */
  block(board, thenExit) {
    note(board, 'blocking');
    blockUntil(board, 'release');
    if (thenExit) process.exit(1);
  }

  /** By then the thread has read its ports. */
  async noteAfterTurn(board) {
    for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
    note(board, 'turned');
  }

  /** Two of them answer each other, `left` more times. */
  bounce(peer, left, done) {
    if (left > 0) peer.tell.bounce(this.ctx.self, left - 1, done);
    else done?.tell.add('done');
  }

  async bounceLater(peer) {
    await new Promise(setImmediate);
    peer.tell.bounceLater(this.ctx.self);
  }

  /** Asks down a chain of actors. */
  async relay([next, ...rest]) {
    await undefined;
    return next === undefined ? 'end' : next.ask.relay(rest);
  }

  send(to, method, ...args) {
    to.tell[method](...args);
  }

  every(ms, method, ...args) {
    this.ctx.timers.every('tick', ms)[method](...args);
  }

  /** Each tick sets the next. */
  countDown(left, done) {
    if (left > 0) this.ctx.timers.once('count', 1).countDown(left - 1, done);
    else done.tell.add('done');
  }

  pipeTo(to) {
    this.ctx.pipe(Promise.resolve(), () => to.tell.echo());
  }

  async *count(upTo, to) {
    for (let number = 1; number <= upTo; number++) {
      to?.tell.echo(number);
      yield number;
    }
  }

  stashEchoes(on) {
    this.ctx.become(on ? { echo: 'stash' } : {});
  }

  hire(name) {
    return this.ctx.spawn(Hand, { name });
  }
}

export class Wallet extends EventSourced {
  static module = import.meta.url;
  static typeName = 'wallet';

  initialState() {
    return 0;
  }

  apply(balance, cents) {
    return balance + cents;
  }

  async deposit(cents, witness) {
    await this.persist(cents);
    witness?.tell.echo();
    return this.state;
  }

  async pay(to, cents) {
    this.reliably(Wallet, to).deposit(cents);
    await this.persist(-cents);
  }

  depositLater(ms, cents) {
    this.reminders.once('later', ms).deposit(cents);
  }

  balance() {
    return this.state;
  }
}
