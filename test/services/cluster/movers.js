import { Actor } from 'corecast';
import { EventSourced } from 'corecast/persistence';

/** Set by a `Neighbour` on the same thread, since shared memory cannot be sent to a cluster's entity. */
let stopSignal;

export class Mover extends Actor {
  static module = import.meta.url;
  static typeName = 'mover';
  #notes = [];

  where() {
    return this.ctx.config.getString('corecast.cluster.member');
  }

  note(value) {
    this.#notes.push(value);
    return this.where();
  }

  notes() {
    return this.#notes;
  }

  report(to, value) {
    to.tell.add(value);
  }

  stashNotes() {
    this.ctx.become({ note: 'stash' });
  }

  async waitAt(gate) {
    await gate.ask.pass();
    return this.where();
  }

  detachAt(gate) {
    return this.ctx.detach(this.waitAt(gate));
  }

  pipeAt(gate, to) {
    this.ctx.pipe(this.waitAt(gate), (where) => to.tell.add(where));
  }

  async *countAt(gate, to) {
    await gate.ask.pass();
    for (let number = 0; number < to; number++) yield number;
  }

  async failAt(gate) {
    await gate.ask.pass();
    throw new RangeError('Broken');
  }

  async exitAt(gate) {
    await gate.ask.pass();
    process.exit(1);
  }

  keepBusy(by) {
    if (by === 'a timer') this.ctx.timers.every('tick', 10).where();
    else this.ctx.setReceiveTimeout(10);
  }

  onReceiveTimeout() {}

  postStop() {
    if (stopSignal === undefined) return;
    Atomics.store(stopSignal, 0, 1);
    Atomics.notify(stopSignal, 0);
  }
}

export class Chief extends Mover {
  static module = import.meta.url;
  static typeName = 'chief';

  preStart() {
    this.ctx.events.publish('chief started', this.where());
  }

  fail() {
    throw new RangeError('Broken');
  }
}

export class Neighbour extends Actor {
  static module = import.meta.url;

  signalStops(words) {
    stopSignal = words;
  }

  block(words, witness) {
    witness.tell.add('blocking');
    Atomics.wait(words, 0, 0, 60_000);
  }
}

/** Its state is the list of its events. */
export class Diary extends EventSourced {
  static module = import.meta.url;
  static typeName = 'diary';

  initialState() {
    return [];
  }

  apply(entries, entry) {
    return [...entries, entry];
  }

  write(entry) {
    return this.persist(entry);
  }

  async writeAt(gate, entry) {
    await gate.ask.pass();
    await this.persist(entry);
  }

  send(to, entry) {
    this.reliably(Diary, to).write(entry);
  }

  remind(entry, ms) {
    this.reminders.once(entry, ms).write(entry);
  }

  entries() {
    return this.state;
  }

  where() {
    return this.ctx.config.getString('corecast.cluster.member');
  }
}
