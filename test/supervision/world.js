import { Stage, slotOf } from '../../packages/corecast/dist/seams.js';
import { Ledger } from './ledger.js';

const stagesByCourier = new WeakMap();
const { refTo } = Stage.prototype;
// A program has no way to its thread's stage, so each is noted as it makes a ref.
Stage.prototype.refTo = function (...args) {
  stagesByCourier.set(this.courier, this);
  return refTo.apply(this, args);
};

export const stageOf = (ref) => stagesByCourier.get(ref.courier);

/** The all-seeing observer of one random run. It looks into the threads' stages. */
export class World {
  faults = [];
  /** How often each kind of thing happened, to show that the runs reach it. */
  seen = {};
  ledger = new Ledger((fault) => this.complain(fault));
  kit;
  main;
  /** Whether new trouble may begin. */
  stormy = true;
  /** Whether threads die in this run. */
  kills;
  /** Whether some handlers never settle in this run. */
  hangs;
  #state;
  /** The latest that was met in each slot. */
  #stages = new Map();
  #actors = new Map();
  /** For each watcher's cell, the addresses that it has yet to be told about. */
  #watches = new Map();
  #unsettled = new Set();
  /** For each watcher's cell, the ids that it may or may not be told about. */
  #excused = new Map();
  /** For each watcher's cell, the ids that it has been told about. */
  #told = new Map();
  #stopped = new Set();
  /** By message number, the actor that sent it while alive. */
  #senders = [];

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
    this.kills = !this.oneIn(4);
    this.hangs = this.oneIn(5);
  }

  attach(kit, anyRef) {
    this.kit = kit;
    this.main = this.meet(stageOf(anyRef));
    const threadLost = this.main.threadLost.bind(this.main);
    this.main.threadLost = (loss) => {
      this.ledger.announced(slotOf(loss.thread), this.main.peers.bulletinsRead);
      threadLost(loss);
    };
    // One with an error was handled, and is counted as that.
    kit.system.events.subscribe('deadLetter', (letter) => letter.error ?? this.ledger.deadLetter(letter));
  }

  below(count) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) | 0;
    return Math.floor(((this.#state >>> 0) / 2 ** 32) * count);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  nextNumber(sender) {
    return this.#senders.push(sender && this.#cellOf(sender.address) && sender) - 1;
  }

  count(what) {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  complain(fault) {
    this.faults.push(fault);
  }

  // Threads.

  meet(stage) {
    if (this.#stages.get(stage.slot) !== stage) this.ledger.follow(stage);
    this.#stages.set(stage.slot, stage);
    return stage;
  }

  get stages() {
    return [...this.#stages.values()].filter(isAlive);
  }

  async kill(ref) {
    const { slot } = ref.address;
    const stage = this.stages.find((each) => each.slot === slot);
    if (stage === undefined || stage === this.main || ref.router !== undefined) return;
    this.count('kill');
    this.ledger.killing(slot, stage);
    await this.kit.killThreadOf(this.refOn(this.main, ref));
  }

  // Actors.

  born(ref, parent) {
    this.#actors.set(ref.id, { ref, parentId: parent?.id });
    for (const routee of ref.router?.routees ?? []) this.born(stageOf(ref).refTo(routee), ref);
  }

  get living() {
    return Array.from(this.#actors.values(), ({ ref }) => ref).filter((ref) => this.#isSupervised(ref.address));
  }

  /** Mostly one that has not stopped. */
  anyRef(stage) {
    const { living } = this;
    const ref = living.length === 0 || this.oneIn(6) ? this.pick([...this.#actors.values()]).ref : this.pick(living);
    return this.refOn(stage, ref);
  }

  refOn(stage, ref) {
    return stage.codec.copy([ref])[0];
  }

  /** An actor that has ended, or is being built anew after a lost thread, has no descendant left. */
  checkNoDescendants(ref, when) {
    for (const [id, actor] of this.#actors) {
      if (this.#cellOf(actor.ref.address) !== undefined && this.#descends(id, ref.id)) {
        this.complain(`${actor.ref.path} outlives ${ref.path} at ${when}`);
      }
    }
  }

  checkEnded(ref, when) {
    if (this.#isRoutee(ref)) return;
    if (this.#cellOf(ref.address) !== undefined) this.complain(`${ref.path} still exists at ${when}`);
    this.checkNoDescendants(ref, when);
  }

  /** Call from the last `postStop`. */
  stopped(self) {
    this.checkNoDescendants(self, 'its postStop');
    // What waits for room in a ring dies with the thread, the news of this stop included.
    if (stageOf(self).peers.switchboard.backlogBytes === 0) this.#stopped.add(self.id);
  }

  checkNotStopped(self) {
    if (this.#stopped.has(self.id) && !this.#isRoutee(self)) this.complain(`${self.path} is built anew after its stop`);
  }

  handled(self, number) {
    this.ledger.handled(number);
    const sender = this.#senders[number];
    if (sender && this.#entry(this.#told, self, Set).has(sender.id)) {
      this.complain(`${self.path} hears from ${sender.path} after the notice of its end`);
    }
  }

  watchesOf(self) {
    return this.#entry(this.#watches, self, Map);
  }

  excuseChildren(self) {
    const watches = this.watchesOf(self);
    for (const id of watches.keys()) {
      if (this.#actors.get(id).parentId !== self.id) continue;
      watches.delete(id);
      this.#entry(this.#excused, self, Set).add(id);
    }
  }

  told(self, ref) {
    const [asked, excused] = [
      this.watchesOf(self).delete(ref.id),
      this.#entry(this.#excused, self, Set).delete(ref.id),
    ];
    if (!asked && !excused) this.complain(`${self.path} was told about ${ref.path} unasked`);
    if (!this.#isRoutee(ref)) this.#entry(this.#told, self, Set).add(ref.id);
    this.checkEnded(ref, 'onTerminated');
  }

  /** Takes a promise that has to settle, unless its thread dies. */
  track(stage, what, promise) {
    const entry = { stage, what };
    this.#unsettled.add(entry);
    const settled = () => void this.#unsettled.delete(entry);
    return promise.then(settled, (error) => {
      this.count(error?.code ?? 'other error');
      if (!(error instanceof Error) || error instanceof TypeError) this.complain(`${what} rejected with ${error}`);
      settled();
    });
  }

  /** Call when nothing is under way. */
  audit() {
    this.ledger.balance();
    for (const { stage, what } of this.#unsettled) if (isAlive(stage)) this.complain(`${what} has not settled`);
    this.#unsettled.clear();
    for (const [cell, watched] of this.#watches) {
      if (this.#cellOf(cell.address) !== cell) continue;
      for (const address of watched.values()) {
        if (!this.#isSupervised(address)) this.complain(`${cell.address.path} was not told that ${address.path} ended`);
      }
    }
    for (const { ref } of this.#actors.values()) {
      const exists = this.#cellOf(ref.address) !== undefined;
      if (exists !== this.#isSupervised(ref.address))
        this.complain(`${ref.path} is ${exists ? 'an orphan' : 'missing'}`);
    }
  }

  /** Call when the system has ended. */
  auditEnd() {
    for (const { stage, what } of this.#unsettled)
      if (stage === this.main) this.complain(`${what} outlasts the system`);
    this.ledger.balance();
  }

  #entry(byCell, self, Kind) {
    const cell = this.#cellOf(self.address);
    if (!byCell.has(cell)) byCell.set(cell, new Kind());
    return byCell.get(cell);
  }

  /** A routee that stops has a successor with the same id. */
  #isRoutee({ id }) {
    return this.#actors.get(this.#actors.get(id).parentId)?.ref.router !== undefined;
  }

  #cellOf(address) {
    return this.#stages.get(address.slot)?.directory.find(address);
  }

  #isSupervised({ creator, serial }) {
    return this.#stages.get(slotOf(creator))?.offspring.find(creator, serial) !== undefined;
  }

  #descends(id, ancestorId) {
    const { parentId } = this.#actors.get(id);
    return parentId !== undefined && (parentId === ancestorId || this.#descends(parentId, ancestorId));
  }
}

export function isAlive(stage) {
  return stage.isAlive(stage.thread);
}
