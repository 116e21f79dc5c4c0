import { Sink } from './one-way.js';

/** This class has a file of its own, so that a worker does not load the cluster with it. */
export class RemoteActor extends Sink {
  static module = import.meta.url;

  constructor() {
    super('number');
  }

  echo(value) {
    return value;
  }
}
