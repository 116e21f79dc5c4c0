/** The workloads that do little but pass messages. */
import { Actor } from 'corecast';
import { seeded } from '../workloads/random.js';
import { unitOfWork } from '../workloads/savina.js';
import { Coordinator, NumberedChild } from './coordinator.js';

export class PingPong extends Coordinator {
  static module = import.meta.url;
  #ponger;
  #pings = 0;

  begin({ pings, secondNear }) {
    this.#ponger = this.ctx.spawn(Ponger, { near: secondNear });
    this.#pings = pings;
    this.pong(0);
    return this.gather(1);
  }

  pong(count) {
    if (count === this.#pings) this.report(count);
    else this.#ponger.tell.ping(this.ctx.self, count);
  }
}

export class Ponger extends Actor {
  static module = import.meta.url;

  ping(from, count) {
    from.tell.pong(count + 1);
  }
}

export class Counting extends Coordinator {
  static module = import.meta.url;

  begin({ messages, secondNear }) {
    const counter = this.ctx.spawn(Counter, { near: secondNear });
    for (let sent = 0; sent < messages; sent++) counter.tell.increment();
    return counter.ask.total();
  }
}

export class Counter extends Actor {
  static module = import.meta.url;
  #count = 0;

  increment() {
    this.#count++;
  }

  total() {
    return this.#count;
  }
}

export class ThreadRing extends Coordinator {
  static module = import.meta.url;

  async begin({ actors, hops }) {
    const ring = this.spawnChildren(RingMember, actors);
    await Promise.all(ring.map((member, id) => member.ask.link(ring[(id + 1) % actors])));
    ring[0].tell.pass(hops);
    return this.gather(1);
  }
}

export class RingMember extends NumberedChild {
  static module = import.meta.url;
  #next;

  link(next) {
    this.#next = next;
  }

  pass(left) {
    if (left === 0) this.ctx.parent.tell.report(this.id);
    else this.#next.tell.pass(left - 1);
  }
}

export class ForkJoin extends Coordinator {
  static module = import.meta.url;

  begin({ actors, messagesEach }) {
    const workers = this.spawnChildren(ForkedWorker, actors, { messagesEach });
    for (let angle = 0; angle < messagesEach; angle++) for (const worker of workers) worker.tell.work(angle);
    return this.gather(actors);
  }
}

export class ForkedWorker extends NumberedChild {
  static module = import.meta.url;
  #done = 0;

  work(angle) {
    this.#done += unitOfWork(angle);
    if (this.#done === this.sizes.messagesEach) this.ctx.parent.tell.report(this.#done);
  }
}

export class Big extends Coordinator {
  static module = import.meta.url;

  async begin({ actors, pingsEach }) {
    const all = this.spawnChildren(BigPeer, actors, { pingsEach });
    await Promise.all(all.map((each) => each.ask.meet(all)));
    for (const each of all) each.tell.pong(0);
    return this.gather(actors);
  }
}

export class BigPeer extends NumberedChild {
  static module = import.meta.url;
  #random = seeded(this.id);
  #all = [];
  #sent = 0;
  #total = 0;

  meet(all) {
    this.#all = all;
  }

  ping(from) {
    this.#all[from].tell.pong(this.id);
  }

  pong(from) {
    this.#total += from;
    if (this.#sent++ < this.sizes.pingsEach) this.#all[this.#random(this.#all.length)].tell.ping(this.id);
    else this.ctx.parent.tell.report(this.#total);
  }
}
