/**
 * One random run: pools, groups, bounded mailboxes and streams, under stops and the deaths of threads.
 *
 * Each message has a number. It may go missing only if a thread has died since the last moment of rest; and not even
 * then if the main thread has put it in a balancing pool's queue, which outlives any thread.
 */
import { Actor, serviceKey } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { singleThreaded } from '../supervision/scene.js';
import { Accounts } from './accounts.js';
import { nameOf, needsChannel, range } from './office.js';

const THREADS = ['t1', 't2', 't3'];
const KEY = serviceKey('members');
/** Longer than any chain of timeouts and backoffs in a run. */
const AGES = 3_600_000;

export async function runTraffic(seed) {
  // An error's size decides when a ring is full, so with stacks a seed would depend on where the files are.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return await new Traffic(seed).run();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

class Traffic {
  #seed;
  #state;
  #kit;
  #accounts = new Accounts();
  #Node = nodeClass(this, this.#accounts);
  /** One on each thread. They send, spawn, and outlive the run. */
  #agents = [];
  #targets = [];
  #spawned = [];
  /** If so, the news of a dead letter may wait in a thread, and die with it. */
  #ringsFill;

  constructor(seed) {
    this.#seed = seed;
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
    this.#ringsFill = this.below(2) === 0;
  }

  below(count) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) | 0;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * count);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  async run() {
    const accounts = this.#accounts;
    const complain = (_, text) => /did not stop|still busy|was dropped/.test(text) && accounts.complain(text);
    const logger = { debug() {}, info() {}, warn: complain, error: complain };
    const kit = await TestKit.start({ seed: this.#seed, config: this.#config(), logger });
    const { system } = kit;
    this.#kit = kit;
    system.events.subscribe('deadLetter', ({ args, reason }) => accounts.deadLetter(args[0], reason));
    this.#agents = [...THREADS, 'main'].map((dispatcher) => system.spawn(this.#Node, { dispatcher }));
    const before = await this.#census();

    const kills = this.below(3) > 0;
    for (const _ of range(3)) {
      await this.#storm(60, kills && this.below(3) > 0);
      await this.#rest();
      await this.#checkPools();
    }
    for (const ref of this.#spawned) accounts.track('stop', system.stop(ref));
    await this.#rest();
    const after = await this.#census();
    if (after !== before) accounts.complain(`tables have grown from ${before} to ${after}`);

    await this.#storm(20, false);
    accounts.track('terminate', system.terminate());
    await kit.advance(AGES);
    accounts.audit();
    return accounts;
  }

  #config() {
    const bounded = (overflow) => ({ 'mailbox-type': 'bounded', 'mailbox-capacity': 2, overflow });
    return {
      corecast: {
        'ask-timeout': 'infinite',
        wire: { 'ring-size': this.#ringsFill ? '1KiB' : '128KiB' },
        actor: { 'stream-window': 2, 'default-mailbox': { 'mailbox-push-timeout-time': '100ms' } },
      },
      ...singleThreaded(THREADS),
      duo: { 'thread-pool-executor': { 'fixed-pool-size': 2 } },
      pinned: { type: 'PinnedDispatcher' },
      dropping: bounded('drop-new'),
      evicting: bounded('drop-oldest'),
      ranked: { 'mailbox-type': 'priority', 'mailbox-capacity': 3 },
    };
  }

  async #storm(moves, kills) {
    const { system } = this.#kit;
    for (const _ of range(3)) await this.#plant();
    for (const _ of range(moves)) {
      const lot = this.below(100);
      if (lot < 55) this.#haveSent();
      else if (lot < 58) await this.#plant();
      else if (lot < 61) this.#stop(system, this.pick(this.#targets).ref);
      else if (lot < 67 && kills) await this.#kill();
      else if (lot < 92) for (const _ of range(this.below(12))) await new Promise(setImmediate);
      else await this.#kit.advance(this.pick([0, 10, 60]));
    }
  }

  #stop(system, ref) {
    this.#accounts.track('stop', system.stop(ref, { drain: this.below(2) === 0 }));
  }

  async #rest() {
    await this.#kit.advance(AGES);
    this.#accounts.audit();
    // One whose thread died while it started has been stopped for good.
    for (const [index, dispatcher] of THREADS.entries()) {
      await this.#agents[index].ask.name().catch(() => {
        this.#agents[index] = this.#kit.system.spawn(this.#Node, { dispatcher });
      });
    }
  }

  // What is sent to.

  async #plant() {
    const { system } = this.#kit;
    const kind = this.pick(['actor', 'balancing', 'balancing', 'spread', 'group']);
    const options = {
      dispatcher: this.pick([...THREADS, 'duo', 'duo', 'main', 'pinned']),
      mailbox: this.pick([undefined, 'dropping', 'evicting', 'ranked']),
    };
    const router = this.pick(['round-robin', 'random', 'consistent-hashing']);
    const shape = { size: 1 + this.below(3), maxQueue: this.pick([undefined, 1, 4]) };
    const members = this.below(2) === 0 ? KEY : this.#targets.slice(-3).map(({ ref }) => ref);
    const [verb, ...args] = {
      actor: ['spawn', options],
      balancing: ['pool', { ...options, ...shape, mailbox: undefined }],
      spread: ['pool', { ...options, ...shape, router }],
      group: ['group', members, { router }],
    }[kind];
    const parent = this.below(3) === 0 ? this.pick(this.#agents) : undefined;
    // A parent that is between two threads answers only once time has passed.
    const making = parent?.ask.make(verb, args).catch(() => {}) ?? make(system, this.#Node, verb, args);
    if (parent !== undefined) await this.#kit.advance(AGES);
    const ref = await making;
    if (ref === undefined) return this.#plant();
    if (kind !== 'group') this.#accounts.track('register', system.receptionist.register(KEY, ref));
    this.#targets.push({ ref, kind, shape });
    this.#spawned.push(ref);
  }

  async #kill() {
    const { system } = this.#kit;
    const { ref, kind } = this.pick(this.#targets.slice(-5));
    let victim = kind === 'actor' ? ref : this.pick(this.#agents);
    if (kind !== 'actor' && kind !== 'group' && this.below(3) > 0) victim = await this.#routeeOf(system, ref);
    if (victim === undefined) return;
    // The kit refuses the main thread, and one that has gone.
    const refused = (error) => /^Cannot kill/.test(error.message) || this.#accounts.complain(error.message);
    this.#accounts.killing();
    this.#kit.killThreadOf(victim).then(() => this.#accounts.count('kill'), refused);
  }

  async #routeeOf(system, pool) {
    let routee;
    system.resolve(`${pool.path}/$1`).then(
      (ref) => (routee ??= ref),
      () => {},
    );
    for (const _ of range(6)) await new Promise(setImmediate);
    return routee;
  }

  /** A balancing pool that still runs has all its room again, and no more. */
  async #checkPools() {
    for (const { ref, kind, shape } of this.#targets) {
      if (kind !== 'balancing' || shape.maxQueue === undefined) continue;
      const codes = [];
      const room = shape.size + shape.maxQueue;
      for (const _ of range(room + 1))
        ref.ask.name().then(
          () => codes.push('taken'),
          ({ code }) => codes.push(code),
        );
      await this.#kit.settle();
      const taken = codes.filter((code) => code === 'taken').length;
      if (taken !== room && !codes.includes('ACTOR_STOPPED')) {
        this.#accounts.complain(`${ref.path} has room for ${room}, and answered ${codes}`);
      }
    }
  }

  // Sending.

  #haveSent() {
    const { ref, kind } = this.pick(this.#targets.slice(-5));
    const [count, lot] = [this.pick([1, 1, 3, 12]), this.below(12)];
    if (lot < 5) {
      this.send(ref, kind, count, undefined);
    } else if (lot < 11) {
      this.pick(this.#agents).tell.send(ref, kind, count);
    } else {
      // Its thread ends with it, whatever it has under way.
      const passer = this.#kit.system.spawn(this.#Node, { dispatcher: 'pinned' });
      passer.tell.send(ref, kind, count);
      this.#accounts.track('stop', this.#kit.system.stop(passer, { drain: true }));
    }
  }

  /** @param sender the sending thread, unless the test itself sends */
  send(target, kind, count, sender) {
    const accounts = this.#accounts;
    for (const _ of range(count)) {
      const verb = this.pick(['tell', 'tell', 'ask', 'ask', 'push', 'stream']);
      const padding = this.pick(['', '', '', 'x'.repeat(300), 'x'.repeat(2000), needsChannel()]);
      const deed = this.pick([...Array(12).fill('return'), ...Array(6).fill('dawdle'), 'throw', 'quit']);
      const ref = target.with({
        hashKey: this.below(4),
        priority: this.below(3),
        timeout: this.pick([undefined, undefined, 5, 50]),
        ttl: this.pick([undefined, undefined, undefined, 5]),
      });
      const queued = kind === 'balancing' && padding === '' && sender === undefined && !this.#ringsFill;
      const number = accounts.sent(`${verb} to the ${kind} ${target.path}`, queued);
      const args = [number, deed, padding];
      if (verb === 'tell') ref.tell.work(...args);
      else if (verb === 'stream') accounts.track(`stream ${number}`, this.#read(ref.stream.items(...args)), sender);
      else accounts.track(`${verb} ${number}`, ref[verb].work(...args), sender);
    }
  }

  async #read(stream) {
    const wanted = 1 + this.below(8);
    let next = 0;
    for await (const item of stream) {
      if (item !== next++) this.#accounts.complain(`a stream gave ${item} in place of ${next - 1}`);
      if (next === wanted) break;
    }
  }

  /** Of every thread that lasts. */
  async #census() {
    const { system } = this.#kit;
    const duo = system.pool(this.#Node, { dispatcher: 'duo', router: 'round-robin' });
    const numbers = await Promise.all([...this.#agents, duo, duo].map((ref) => ref.ask.enlist()));
    await system.stop(duo);
    await this.#kit.settle();
    const { threads } = await system.stats();
    return JSON.stringify([threads.length, this.#accounts.tables(numbers)]);
  }
}

function make(scope, Node, verb, args) {
  return verb === 'group' ? scope.group(...args) : scope[verb](Node, ...args);
}

function nodeClass(traffic, accounts) {
  return class Node extends Actor {
    #thread = accounts.threadOf(this.ctx.self);

    name() {
      return nameOf(this.ctx.self);
    }

    enlist() {
      return accounts.enlist(this.#thread);
    }

    make(verb, args) {
      return make(this.ctx, Node, verb, args);
    }

    send(target, kind, count) {
      traffic.send(target, kind, count, this.#thread);
    }

    work(number, deed) {
      accounts.handled(number);
      return this.#do(deed);
    }

    /** Not a generator itself, whose body would begin only with the first step. */
    items(number, deed) {
      accounts.handled(number);
      return this.#items(deed);
    }

    async *#items(deed) {
      const close = accounts.generatorOpened(this.#thread);
      try {
        for (const item of range(6)) {
          if (item === 2) await this.#do(deed);
          yield item;
        }
      } finally {
        close();
      }
    }

    #do(deed) {
      if (deed === 'throw') throw new Error('boom');
      if (deed === 'quit') void this.ctx.stop();
      return deed === 'dawdle' ? accounts.nap(this.#thread, traffic.pick([1, 20])) : undefined;
    }
  };
}
