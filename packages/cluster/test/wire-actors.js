import { Actor } from '@corecast/core';

/** What has run that nothing from the network may make run. */
export const trespasses = [];

export class Coin {
  static module = import.meta.url;
  static typeName = 'coin';

  constructor(cents) {
    this.cents = cents;
  }
}

export class Visitor extends Actor {
  static module = import.meta.url;
  static typeName = 'visitor';

  echo(value) {
    return value;
  }

  /** Holds the mailbox. */
  async ring(bell) {
    await bell.ask.ring();
  }

  async *count() {
    yield* [1, 2, 3];
  }

  onTerminated() {
    trespasses.push('onTerminated');
  }

  onReceiveTimeout() {
    trespasses.push('onReceiveTimeout');
  }

  get secret() {
    return trespasses.push('a getter');
  }
}

/** Its ref never leaves its member, and its class is not listed. */
export class Recluse extends Actor {
  static module = import.meta.url;

  echo() {
    trespasses.push('the recluse');
  }
}
