/** The data was written by classes with other names, in another file. Only type names and messages are the same. */
import { Durable, EventSourced, Projection } from '../../../corecast/dist/persistence.js';

export class Log extends EventSourced {
  static module = import.meta.url;
  static typeName = 'diary';
  static version = 3;

  static upcast() {
    throw new Error('It was written with this version');
  }

  initialState() {
    return [];
  }

  apply(entries, entry) {
    return [...entries, entry];
  }

  read() {
    return this.state;
  }

  async write(entry) {
    await this.persist(entry);
    return this.state;
  }

  async ring(...args) {
    await this.persist(args);
    this.ctx.events.publish('rung', this.persistenceId);
  }

  forget(key) {
    this.reminders.cancel(key);
  }

  send(to, note) {
    this.reliably(Card, to).take(note);
  }
}

export class Card extends Durable {
  static module = import.meta.url;
  static typeName = 'profile';

  initialState() {
    return [];
  }

  read() {
    return this.state;
  }

  async take(note) {
    await this.save([...this.state, note]);
    this.ctx.events.publish('taken', this.state);
  }
}

export class Index extends Projection {
  static module = import.meta.url;
  static typeName = 'tally';
  static sources = [Log];
  #seen = [];

  handle(event, info) {
    this.#seen.push({ event, ...info });
  }

  seen() {
    return this.#seen;
  }
}

export class NewIndex extends Index {
  static module = import.meta.url;
  static typeName = 'recount';
}
