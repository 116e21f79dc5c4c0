/** One seeded run: traffic to a few entities under a small cap, amid stops, failures and thread deaths. */
import { Actor } from 'corecast';
import { parseString } from 'corecast/hocon';
import { TestKit } from 'corecast/testkit';
import { isAlive, stageOf } from '../supervision/world.js';
import { diceFor } from './ids.js';

const IDS = ['a', 'b', 'c', 'd', 'e', 'f/g', '', '\ud800'];
const DEEDS = ['plain', 'plain', 'wait', 'fail', 'quit', 'relay', 'relay', 'spawn', 'stash', 'tick', 'detach', 'stop'];
const EXPECTED_CODES = ['ACTOR_STOPPED', 'ASK_TIMEOUT', 'MAILBOX_FULL', 'THREAD_LOST', 'FAILED'];
const STEPS = 150;

const configFor = (mailbox) => `
  trio.thread-pool-executor.fixed-pool-size = 3
  three { mailbox-type = bounded, mailbox-capacity = 3 }
  corecast {
    loglevel = warn
    entities { max-live = 3, passivate-after = 30ms }
    actor.deployment."/entities/Member" { dispatcher = trio, mailbox = ${mailbox} }
  }`;

/** Resolves to what went wrong, and to the kinds of thing that happened. */
export async function runCrowd(seed) {
  const crowd = new Crowd(seed);
  await crowd.run();
  return { faults: crowd.faults, seen: crowd.seen };
}

class Crowd {
  faults = [];
  seen = new Set();
  /** The ids whose latest activation is stashing. */
  stashers = new Set();
  #seed;
  #kit;
  #Member = memberClass(this);
  /** By number. Each ends as `handled` or `dead`, unless it is `exposed` to a thread's death. */
  #messages = [];
  #lastHandled = new Map();
  /** By path, the thread of each instance between its construction and the end of its postStop. */
  #live = new Map();
  #failedStarts = new Set();
  #unsettled = new Map();
  #stages = new Set();
  /** From when the shutdown begins: the slots that had no thread then. */
  #downAtEnd;

  constructor(seed) {
    this.#seed = seed;
    this.below = diceFor(seed);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  async run() {
    const logger = { debug() {}, info() {}, warn: (_, text) => this.faults.push(text), error() {} };
    const config = parseString(configFor(this.pick(['unbounded', 'unbounded', 'three'])));
    const kit = await TestKit.start({ seed: this.#seed, config, logger });
    this.#kit = kit;
    kit.system.events.subscribe('deadLetter', (letter) => this.#deadLetter(letter));
    this.#stages.add(stageOf(this.#refTo('a')));
    for (let step = 0; step < STEPS; step++) await this.#step();
    if (this.below(4) > 0) {
      await kit.advance(60_000);
      this.#checkTables();
    }
    const slots = IDS.map((id) => this.#refTo(id).address.slot);
    this.#downAtEnd = slots.filter((slot) => this.#stageAt(slot) === undefined);
    let ended = false;
    void kit.system.terminate().then(() => (ended = true));
    while (!ended) await kit.advance(20);
    this.#checkAccounts();
  }

  async #step() {
    const choice = this.below(100);
    if (choice < 70) this.send(this.#kit.system, 'test', 2);
    else if (choice < 78) this.stop(this.#kit.system);
    else if (choice < 98) await this.#kit.advance(this.pick([0, 1, 5, 40]));
    else await this.#kill();
  }

  #refTo(id) {
    return this.#kit.system.entity(this.#Member, id);
  }

  #stageAt(slot) {
    return [...this.#stages].find((stage) => stage.slot === slot && isAlive(stage));
  }

  async #kill() {
    const ref = this.#refTo(this.pick(IDS));
    const { slot } = ref.address;
    if (this.#stageAt(slot) === undefined) return;
    this.seen.add('kill');
    const expose = () => {
      for (const message of this.#messages) message.exposed ||= message.slots.includes(slot);
    };
    const killed = this.#kit.killThreadOf(ref);
    expose();
    // Whoever has yet to hear of the death sends into the void.
    await killed;
    expose();
  }

  send(scope, sender, hops) {
    const id = this.pick(IDS);
    const ref = scope.entity(this.#Member, id);
    const stage = stageOf(ref);
    const number = this.#messages.push({ id, sender, slots: [stage.slot, ref.address.slot] }) - 1;
    const args = [number, this.pick(DEEDS), hops];
    if (ref.path === sender || this.below(2) === 0) ref.tell.work(...args);
    else this.#await(`ask ${number}`, stage, ref.with({ timeout: this.pick([3, 1000]) }).ask.work(...args));
  }

  stop(scope) {
    const ref = scope.entity(this.#Member, this.pick(IDS));
    this.#await(`a stop of ${ref.path}`, stageOf(ref), scope.stop(ref, { drain: this.below(2) === 0 }));
  }

  #await(what, stage, promise) {
    this.#unsettled.set(promise, { what, stage });
    const onError = (error) => {
      this.seen.add(error.code);
      if (!EXPECTED_CODES.includes(error.code)) this.faults.push(`${what} rejected with ${error.stack}`);
    };
    void promise.catch(onError).then(() => this.#unsettled.delete(promise));
  }

  // What the actors report.

  born(path, stage) {
    this.#stages.add(stage);
    for (const [other, host] of this.#live) {
      const clashes = other === path || other.startsWith(`${path}/`);
      if (clashes && isAlive(host)) this.faults.push(`${path} was built while ${other} was live`);
    }
    this.#live.set(path, stage);
  }

  ended(path, stage) {
    if (this.#live.get(path) === stage) this.#live.delete(path);
  }

  failsToStart(id) {
    this.seen.add('failed start');
    this.#failedStarts.add(id);
  }

  handled(number, id) {
    const message = this.#settle(number, 'handled');
    const pair = JSON.stringify([message.sender, id]);
    if (message.id !== id) this.faults.push(`message ${number} for ${message.id} reached ${id}`);
    if (this.#lastHandled.get(pair) > number) this.faults.push(`message ${number} was overtaken, ${pair}`);
    this.#lastHandled.set(pair, number);
  }

  #deadLetter({ method, args, reason }) {
    if (method !== 'work') return;
    const { id, slots } = this.#settle(args[0], 'dead');
    // A shutdown waits neither for a stash nor for a thread that has yet to be replaced.
    const cutOff = this.#downAtEnd !== undefined && (this.stashers.has(id) || this.#downAtEnd.includes(slots[1]));
    const excused = cutOff || this.#failedStarts.has(id);
    this.seen.add(reason);
    if (reason === 'stopped' && !excused) this.faults.push(`message ${args[0]} was not handed on`);
  }

  #settle(number, fate) {
    const message = this.#messages[number];
    if (message.fate !== undefined) this.faults.push(`message ${number} was ${message.fate} and then ${fate}`);
    return Object.assign(message, { fate });
  }

  #checkTables() {
    for (const stage of [...this.#stages].filter(isAlive)) {
      const { entities, asks, openAsks, watches, orphans, actors, children, load } = stage.census();
      // The main thread has the guardians.
      const sizes = { entities, asks, openAsks, orphans, ...(stage.slot > 0 && { watches, actors, children, load }) };
      if (Object.values(sizes).some(Boolean)) this.faults.push(`slot ${stage.slot} keeps ${JSON.stringify(sizes)}`);
    }
    for (const [path, stage] of this.#live) if (isAlive(stage)) this.faults.push(`${path} was never passivated`);
    for (const { what, stage } of this.#unsettled.values()) {
      if (isAlive(stage)) this.faults.push(`${what} has not settled`);
    }
  }

  #checkAccounts() {
    for (const [number, { fate, exposed }] of this.#messages.entries()) {
      if (fate === undefined && !exposed) this.faults.push(`message ${number} is unaccounted for`);
    }
    for (const { what, stage } of this.#unsettled.values()) {
      if (stage.slot === 0) this.faults.push(`${what} has not settled at the end`);
    }
  }
}

function memberClass(crowd) {
  const failure = () => Object.assign(new Error('on purpose'), { code: 'FAILED' });

  class Tracked extends Actor {
    stage = stageOf(this.ctx.self);
    path = this.ctx.self.path;

    constructor() {
      super();
      crowd.born(this.path, this.stage);
    }

    pause() {
      return new Promise((resolve) => this.stage.clock.after(crowd.pick([0, 2, 10]), resolve));
    }

    async postStop() {
      if (crowd.below(3) === 0) await this.pause();
      crowd.ended(this.path, this.stage);
    }
  }

  return class Member extends Tracked {
    #id;

    constructor(id) {
      super();
      this.#id = id;
      crowd.stashers.delete(id);
    }

    async preStart() {
      if (crowd.below(3) === 0) await this.pause();
      if (this.#id > 'b' || crowd.below(6) > 0) return;
      crowd.failsToStart(this.#id);
      crowd.ended(this.path, this.stage);
      throw failure();
    }

    work(number, deed, hops) {
      crowd.handled(number, this.#id);
      const { ctx } = this;
      if (deed === 'wait') return this.pause();
      if (deed === 'detach') return ctx.detach(this.pause());
      if (deed === 'fail') throw failure();
      if (deed === 'quit') void ctx.stop();
      if (deed === 'stop') crowd.stop(ctx);
      if (deed === 'spawn') ctx.spawn(Tracked, { dispatcher: 'trio' });
      if (deed === 'tick') ctx.timers.every(crowd.below(3), 3).pause();
      if (deed === 'relay' && hops > 0) for (const _ of [1, 2]) crowd.send(ctx, this.path, hops - 1);
      if (deed !== 'stash') return;
      ctx.become({ work: 'stash' });
      crowd.stashers.add(this.#id);
      ctx.pipe(this.pause(), () => {
        crowd.stashers.delete(this.#id);
        ctx.become({});
      });
    }
  };
}
