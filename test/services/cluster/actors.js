import { Actor, Rejection } from 'corecast';

export class Money {
  static module = import.meta.url;
  static typeName = 'money';

  constructor(cents) {
    this.cents = cents;
  }
}

/** Serves as an actor, an entity and a singleton. */
export class Clerk extends Actor {
  static module = import.meta.url;
  static typeName = 'clerk';
  #notes = [];

  constructor(id) {
    super();
    this.id = id;
  }

  echo(value) {
    return value;
  }

  note(value) {
    this.#notes.push(value);
  }

  notes() {
    return this.#notes;
  }

  where() {
    return this.ctx.config.getString('corecast.cluster.member');
  }

  self() {
    return this.ctx.self;
  }

  report(to, value) {
    to.tell.add({ id: this.id, value, member: this.where() });
  }

  refuse() {
    throw new Rejection('No', { code: 'NO' });
  }

  fail() {
    throw new RangeError('Broken');
  }

  async *count(to) {
    for (let number = 1; number <= to; number++) yield number;
  }
}

export class Boss extends Clerk {
  static module = import.meta.url;
  static typeName = 'boss';
}

export class Lookout extends Actor {
  static module = import.meta.url;

  constructor(watched, inbox) {
    super();
    this.inbox = inbox;
    this.ctx.watch(watched);
  }

  onTerminated(ref, cause) {
    this.inbox.tell.add({ ref, cause });
  }
}
