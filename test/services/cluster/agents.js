import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { allForOne, oneForOne, Rejection, restForOne } from 'corecast';
import { Clerk } from './actors.js';

const SCOPES = { oneForOne, allForOne, restForOne };

export class Overdrawn extends Rejection {
  static module = import.meta.url;
  static typeName = 'overdrawn';
}

/** It can travel, but only to a member that lists it. */
export class Secret {
  static module = import.meta.url;
  static typeName = 'secret';
  word = 'open';
}

export class Nameless {
  static module = import.meta.url;
  kind = 'none';
}

/** Does for a test, on its own thread and member, whatever an actor can. */
export class Agent extends Clerk {
  static module = import.meta.url;
  static typeName = 'agent';

  send(ref, verb, method, args = [], options = {}) {
    return ref.with(options)[verb][method](...args);
  }

  async read(ref, method, args) {
    const items = [];
    for await (const item of ref.stream[method](...args)) items.push(item);
    return items;
  }

  /** Leaves the stream open. */
  async sip(ref, log) {
    await ref.stream.endless(log)[Symbol.asyncIterator]().next();
  }

  /** Numbers its notes, and makes every tenth large. */
  flood(ref, count) {
    for (let number = 0; number < count; number++) ref.tell.note([number, 'x'.repeat(number % 10 === 0 ? 70_000 : 0)]);
    return ref.ask.notes().then((notes) => notes.map(([number]) => number));
  }

  async noteRarity(ref) {
    const { Rarity } = await import('./rarity.js');
    for (const value of [1, new Rarity(), 2]) ref.tell.note(value);
    return ref.ask.notes();
  }

  viaContext(method, ...args) {
    return this.ctx[method](...args);
  }

  parent() {
    return this.ctx.parent;
  }

  idOf(ref) {
    return ref.id;
  }

  /** Holds the mailbox. */
  async hold(gate) {
    await gate.ask.pass();
  }

  async work(ms) {
    await sleep(ms);
    return ms;
  }

  /** Gives how many of the asks failed. */
  async askBatch(ref, count, ms) {
    const outcomes = await Promise.allSettled(Array.from({ length: count }, () => ref.ask.work(ms)));
    return outcomes.filter(({ status }) => status === 'rejected').length;
  }

  block(ms) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  }

  async *blobs(bytes) {
    for (this.produced = 1; ; this.produced++) yield Buffer.alloc(bytes);
  }

  holdDetached(gate) {
    return this.ctx.detach(gate.ask.pass());
  }

  async awaitAbort(log) {
    const aborted = once(this.ctx.messageSignal, 'abort');
    log.tell.add('begun');
    await aborted;
    log.tell.add('aborted');
  }

  async *endless(log) {
    try {
      for (this.produced = 1; ; this.produced++) yield this.produced;
    } finally {
      log.tell.add('finally');
    }
  }

  async *oneThen(kind) {
    yield 1;
    yield this.make(kind);
  }

  progress() {
    return this.produced;
  }

  make(kind, size) {
    if (kind === 'error') throw new RangeError('Broken');
    return {
      shared: () => ({ memory: new SharedArrayBuffer(8) }),
      secret: () => new Secret(),
      text: () => 'x'.repeat(size),
    }[kind]();
  }

  raise(error) {
    throw error;
  }

  raiseUnsendable() {
    throw Object.assign(new TypeError('Odd'), { memory: new SharedArrayBuffer(8), call() {}, plain: 1 });
  }

  bounce(other) {
    other.tell.bounce(this.ctx.self);
  }

  publish(topic, event) {
    this.ctx.events.publish(topic, event);
  }

  forward(topic, log) {
    this.ctx.events.subscribe(topic, (event) => log.tell.add(event));
  }

  lastWords(to, count) {
    for (let number = 0; number < count; number++) to.tell.add(number);
    this.ctx.stop();
  }

  exit() {
    process.exit(3);
  }

  get balance() {
    return 1;
  }
}

export class Heir extends Agent {
  static module = import.meta.url;
}

/** A parent and a child. It reports its hooks, its decisions and the ends that it watches to `log`. */
export class Kin extends Agent {
  static module = import.meta.url;
  static typeName = 'kin';

  /** @param traits or an entity's id */
  constructor(traits) {
    const { log, name, scope = 'oneForOne', directive, broken, ...limits } = typeof traits === 'object' ? traits : {};
    super(name);
    this.log = log;
    this.broken = broken;
    const decide = (error) => {
      this.#say(`decides on ${error.name}`);
      return directive ?? (error.name === 'ActorInitError' ? 'stop' : 'restart');
    };
    this.supervisorStrategy = SCOPES[scope]({ decide, ...limits });
  }

  beget(name, placement, traits = {}) {
    return this.ctx.spawn(Kin, { name, ...placement, args: [{ log: this.log, name, ...traits }] });
  }

  /** Gives why the child did not start, and whether its name could be used again at once. */
  async begetReady(name, placement, traits) {
    const error = await this.ctx.ready(this.beget(name, placement, traits)).catch((error) => error);
    return { error, free: this.ctx.children.length === 0 };
  }

  async readyAfter(child, gate) {
    await gate.ask.pass();
    return this.ctx.ready(child).catch((error) => error.name);
  }

  /** Asks an ancestor that will not answer before this actor has stopped. */
  askAncestor(ancestor) {
    const answer = ancestor.ask.echo('answered').catch((error) => error.message);
    this.#say('asks');
    return answer;
  }

  async askParentAfter(gate) {
    await gate.ask.pass();
    return this.ctx.parent.ask.echo('answered').catch((error) => error.message);
  }

  async stopAncestor(ancestor) {
    await this.ctx.stop(ancestor);
    return 'resolved';
  }

  add(item) {
    this.#say(item);
  }

  preStart() {
    if (this.broken) throw new RangeError('Cannot start');
    this.#say('starts');
  }

  postRestart(error) {
    if (this.broken) throw new RangeError('Cannot start');
    this.#say(`restarts after ${error.name}`);
  }

  postStop() {
    this.#say('stops');
  }

  onTerminated(_, cause) {
    this.#say(`hears of an end: ${cause?.name}`);
  }

  #say(what) {
    this.log?.tell.add(`${this.id} ${what}`);
  }
}
