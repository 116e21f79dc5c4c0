import { Actor } from 'corecast';

/** Each activation leaves the next a message that throws. */
export class Connector extends Actor {
  static module = import.meta.url;
  static typeName = 'connector';

  preStart() {
    this.ctx.self.tell.connect();
    this.ctx.self.tell.connect();
  }

  connect() {
    throw new Error('down');
  }
}
