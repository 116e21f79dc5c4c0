import { Actor } from 'corecast';

export const traces = [];

export class Visitor extends Actor {
  static module = import.meta.url;
  static passivation = { maxLive: 5 };

  visit(luggage, ending) {
    traces.push(new WeakRef(this), new WeakRef(luggage));
    this.ctx.timers.every('tick', 60_000).visit({}, 'cap');
    this.ctx.events.subscribe('news', () => this);
    if (ending === 'stop') void this.ctx.stop();
    if (ending === 'failure') throw new Error('boom');
  }
}
