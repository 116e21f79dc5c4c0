import { Actor } from 'corecast';

/** It has no `typeName`, so its path holds the name of its class. */
export class Order extends Actor {
  static module = import.meta.url;

  path() {
    return this.ctx.self.path;
  }
}
