import { Actor } from 'corecast';

export class Echo extends Actor {
  static module = import.meta.url;

  echo(value) {
    return value;
  }
}
