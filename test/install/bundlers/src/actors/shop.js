import { Actor } from 'corecast';
import { Money, OutOfStock } from '../money.js';
import { prices, requestId, where } from '../shared.js';

export class Shop extends Actor {
  static module = import.meta.url;

  where() {
    return where();
  }

  pid() {
    return process.pid;
  }

  add(first, second) {
    return first instanceof Money && new Money(first.cents + second.cents);
  }

  halve(number) {
    return this.ctx.pool(new URL('./jobs.js', import.meta.url), { size: 1 }).ask.halve(number);
  }

  async priceOf(item) {
    return (await this.ctx.use(prices)).get(item);
  }

  refuse() {
    throw new OutOfStock('no tea');
  }

  request() {
    return requestId.get();
  }
}
