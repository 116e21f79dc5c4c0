import { deepStrictEqual } from 'node:assert';
import { describe, expect, test } from 'vitest';
import { Deferred } from '../../src/index.js';
import { ROUTES, refusalOf, setUp } from '../fixtures/codec.js';

class Point {
  static module = 'shapes';
  static #made = 0;
  x: unknown;
  colour = '#fff';

  constructor(x: unknown = Point.#made++) {
    this.x = x;
  }
}

class Money {
  static module = 'money';
  readonly #cents: unknown;

  constructor(cents: unknown) {
    this.#cents = cents;
  }

  get cents() {
    return this.#cents;
  }

  static encode(money: Money) {
    if (money.#cents === 'unencodable') throw new RangeError('no encoding');
    return money.#cents;
  }

  static decode(cents: unknown) {
    if (cents === 'undecodable') throw new RangeError('no decoding');
    return new Money(cents);
  }
}

class Secret {
  static module = 'secret';
  #pin = 1;

  pin() {
    return this.#pin;
  }
}

class SecretSubclass extends Secret {
  static override module = 'secret';
}

class Registry extends Map {
  static module = 'registry';
}

class Local {
  static module = 'entry';
  x = 1;
}

class Lost {
  static module = 'broken';
  x = 1;
}

class Euros extends Money {
  static override module = 'money';
}

describe.each(ROUTES)('the route %s', (route) => {
  const send = setUp()[route];

  test('an instance keeps its class, fields and cycles, and its constructor does not run', () => {
    const point = new Point();
    const next = new Point().x as number;
    point.x = [point];
    const [copy] = send([point]) as [Point];
    deepStrictEqual(copy, point);
    expect((copy.x as unknown[])[0]).toBe(copy);
    expect(new Point().x).toBe(next + 1);
  });

  test('a field is not handed to an inherited setter', () => {
    class Guarded {
      static module = 'guarded';
      set x(_: number) {
        throw new Error('the setter ran');
      }
    }
    const guarded = Object.defineProperty(new Guarded(), 'x', { value: 1, enumerable: true });
    deepStrictEqual(send([guarded]), [guarded]);
  });

  test('encode and decode carry private state, and identity holds', () => {
    const money = new Money(new Point(5));
    const [first, second] = send([money, money]) as Money[];
    deepStrictEqual(first!.cents, new Point(5));
    expect(second).toBe(first);
  });

  test('encode and decode may send', () => {
    class SendsWhileCoding {
      static module = 'chatty';
      received: unknown;
      static encode = () => send([new Money(1)])[0];
      static decode = (money: Money) =>
        Object.assign(new SendsWhileCoding(), { received: send([{ cents: money.cents }]) });
    }
    expect(send([{ a: new SendsWhileCoding(), b: 2 }])).toEqual([{ a: { received: [{ cents: 1 }] }, b: 2 }]);
  });

  const loop: unknown[] = [];
  loop.push(new Money(loop));

  test.each<[string, unknown, RegExp]>([
    ['a subclass without a module', new (class Pixel extends Point {})(), /Pixel.*static module/],
    ['private members', new Secret(), /#private/],
    ['inherited private members', new SecretSubclass(), /#private/],
    ['hidden fields', Object.defineProperty(new Point(), 'id', { value: 1 }), /not enumerable/],
    ['the state of a built-in', new Registry(), /extends Map/],
    ['a class that the host refuses', new Local(), /entry file/],
    ['an encode that throws', new Money('unencodable'), /Money.encode threw RangeError: no encoding/],
    ['a cycle through encode', loop[0], /refers back/],
  ])('%s: refused', (_, value, reason) => {
    expect(refusalOf(() => send([value])).reason).toMatch(reason);
  });

  test('a decode that throws, or gives another class, fails the message', () => {
    expect(() => send([new Money('undecodable')])).toThrow(/no decoding/);
    expect(() => send([new Euros(1)])).toThrow(/must return an instance of Euros/);
  });
});

describe('a class that the receiver has not loaded', () => {
  test('defers the message, which keeps its own bytes', async () => {
    const { host, post } = setUp();
    host.unloaded.add(Point);
    const values = ['before', new Point(Buffer.from('kept'))];
    deepStrictEqual(await (post(values) as Deferred).values, values);
    deepStrictEqual(post(values), values);
  });

  test('rejects if the load or the decode fails', async () => {
    const { host, post } = setUp();
    host.unloaded.add(Money);
    const [lost, undecodable] = [post([new Lost()]), post([new Money('undecodable')])] as Deferred[];
    // A turn of the event loop, in which an unhandled rejection would fail the run.
    await new Promise(setImmediate);
    await expect(lost!.values).rejects.toThrow('cannot load broken#Lost');
    await expect(undecodable!.values).rejects.toThrow('no decoding');
  });

  test('does not fail a thrown value', async () => {
    const { codec, post } = setUp();
    const deferred = post([codec.thrown([new Lost(), new Money('undecodable')])]);
    expect(deferred).toBeInstanceOf(Deferred);
    deepStrictEqual(await (deferred as Deferred).values, [[{ x: 1 }, '[Money]']]);
  });
});
