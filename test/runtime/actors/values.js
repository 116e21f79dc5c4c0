import { transfer } from 'corecast';
import { Subject } from './subject.js';

export class Point {
  static module = import.meta.url;

  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
}

export class Declined extends RangeError {
  static module = import.meta.url;
  name = 'Declined';
}

class Unexported extends Declined {
  name = 'Unexported';
}

/** Leaves its sender, and cannot be rebuilt by any receiver. */
export class Brittle {
  static module = import.meta.url;
  cracks = 1;

  static encode({ cracks }) {
    return cracks;
  }

  static decode() {
    throw new Error('cannot be rebuilt');
  }
}

export class Handler extends Subject {
  static module = import.meta.url;
  #buffer;

  mutate(value) {
    value.changed = true;
  }

  store(view, value) {
    view[0] = value;
  }

  classOf(value) {
    return value.constructor.name;
  }

  replyWithFunction() {
    return { list: [1, () => {}] };
  }

  replyBrittle() {
    return new Brittle();
  }

  replyWithText(length) {
    return 'x'.repeat(length);
  }

  giveBuffer() {
    this.#buffer = Uint8Array.of(1, 2, 3).buffer;
    return transfer(this.#buffer, [this.#buffer]);
  }

  keptBytes() {
    return this.#buffer.byteLength;
  }

  throwBuiltIn() {
    throw Object.assign(new TypeError('outer', { cause: new SyntaxError('inner') }), { code: 'E_OUTER', status: 400 });
  }

  throwDeclined() {
    throw new Declined('declined');
  }

  throwUnexported() {
    throw new Unexported('unexported');
  }

  throwUnsendable() {
    throw Object.assign(new Error('partly unsendable'), { retry() {}, attempt: 2 });
  }
}
