import { deepStrictEqual } from 'node:assert';
import { readFileSync } from 'node:fs';
import { isNativeError } from 'node:util/types';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import type { Deferred } from '../../src/index.js';
import { nest, ROUTES, refusalOf, setUp } from '../fixtures/codec.js';

class AppError extends RangeError {
  static module = 'errors';
  status = 400;
}

class QuotaError extends AppError {
  static override module = 'errors';
  readonly #left: number;
  readonly retry = () => {};

  constructor(left: number) {
    super('over quota');
    this.#left = left;
  }

  get left() {
    return this.#left;
  }

  static encode(error: QuotaError) {
    return error.#left;
  }

  static decode(left: number) {
    if (left < 0) throw new Error('no decoding');
    return new QuotaError(left);
  }
}

function caught(action: () => unknown): Error {
  try {
    action();
  } catch (error) {
    return error as Error;
  }
  throw new Error('nothing was thrown');
}

const fail = () => {
  throw new Error('trap');
};
const outline = (error: Error) => ({ ...error, name: error.name, message: error.message, stack: error.stack });

describe.each(ROUTES)('the route %s', (route) => {
  const { codec, [route]: send } = setUp();
  const one = <T>(value: T) => send([value])[0] as T;
  const thrown = <T>(value: T) => one(codec.thrown(value)) as T;

  test.each<[string, Error, new (...args: never[]) => Error]>([
    ['a built-in', new TypeError('bad', { cause: new SyntaxError('inner') }), TypeError],
    ['one with no message', new Error(), Error],
    ['an aggregate', new AggregateError([new URIError('a'), 2], 'many'), AggregateError],
    ['a system error', caught(() => readFileSync(new URL('missing', import.meta.url))), Error],
    ["one of Node's own", caught(() => Buffer.alloc('1' as never)), TypeError],
    ['a DOMException', new DOMException('late', 'TimeoutError'), DOMException],
    ['one from another context', runInNewContext('new RangeError("far")'), RangeError],
    ['one with a module', new AppError('mine'), AppError],
    ['a subclass without', new (class extends AppError {})('sub'), AppError],
    [
      'a class in the entry file',
      new (class extends EvalError {
        static module = 'entry';
      })('entry'),
      EvalError,
    ],
    [
      'an inherited name',
      new (class extends Error {
        override get name() {
          return 'Odd';
        }
      })('odd'),
      Error,
    ],
  ])('%s keeps its parts and its nearest class', (_, error, type) => {
    for (const copy of [one(error), thrown(error)]) {
      expect(Object.getPrototypeOf(copy)).toBe(type.prototype);
      deepStrictEqual(outline(copy), outline(error));
      deepStrictEqual(copy.cause, error.cause);
      deepStrictEqual(Reflect.get(copy, 'errors'), Reflect.get(error, 'errors'));
      expect(Reflect.get(copy, 'code')).toBe(Reflect.get(error, 'code'));
      expect(String(copy)).toContain(error.message);
      expect(copy instanceof DOMException || isNativeError(copy)).toBe(true);
    }
  });

  test('an error may be its own cause', () => {
    const error = new Error('loop');
    error.cause = error;
    const copy = one(error);
    expect(copy.cause).toBe(copy);
  });

  test('an error class may encode itself, and falls back if it cannot decode', () => {
    const error = new QuotaError(3);
    expect(one(error)).toMatchObject({ left: 3, stack: error.stack, retry: expect.any(Function) });
    const fallback = one(new QuotaError(-1));
    expect(Object.getPrototypeOf(fallback)).toBe(AppError.prototype);
    expect(fallback).toMatchObject({ message: 'over quota', status: 400 });
  });

  test('private members refuse an error as a value, and cost a thrown one its class', () => {
    class Sealed extends AppError {
      static override module = 'errors';
      #id = 1;
      id() {
        return this.#id;
      }
    }
    expect(refusalOf(() => one(new Sealed())).reason).toMatch(/#private/);
    expect(Object.getPrototypeOf(thrown(new Sealed()))).toBe(AppError.prototype);
  });

  test('what is refused in a value is described in a thrown one', () => {
    const details = { kept: { a: 1 }, retry() {}, socket: new (class Socket {})(), tag: Symbol('t'), last: { a: 2 } };
    const error = Object.assign(new Error('failed'), { details });
    expect(refusalOf(() => one(error)).path).toEqual([0, 'details', 'retry']);
    expect(thrown(error).details).toEqual({
      ...details,
      retry: '[Function: retry]',
      socket: '[Socket]',
      tag: 'Symbol(t)',
    });
    expect(refusalOf(() => send([codec.thrown(error), details])).path).toEqual([1, 'retry']);
  });

  test('anything can be thrown', () => {
    const traps = new Proxy({}, { get: fail, ownKeys: fail, getPrototypeOf: fail });
    const getter = Object.defineProperty({}, 'x', { enumerable: true, get: fail });
    const values = [undefined, 'text', fail, Symbol('s'), traps, getter];
    expect(values.map(thrown)).toEqual([
      undefined,
      'text',
      '[Function: fail]',
      'Symbol(s)',
      '[unreadable]',
      { x: '[unreadable]' },
    ]);
  });

  test('a thrown error survives a huge, a deep and an endless field', () => {
    const tight = setUp({ maxBytes: 100_000 });
    const endless = (): object => ({
      get left() {
        return endless();
      },
      get right() {
        return endless();
      },
    });
    const error = Object.assign(new AppError('x'.repeat(200_000)), {
      body: Buffer.alloc(200_000),
      rows: Array.from({ length: 50_000 }, (_, id) => ({ id })),
      tree: endless(),
      chain: nest(5000, (cause) => ({ cause })),
      code: 'E_KEPT',
    });
    const [copy, after] = tight[route]([tight.codec.thrown(error), 'y'.repeat(90_000)]) as [typeof error, string];
    expect(copy).toBeInstanceOf(AppError);
    expect(copy.message).toMatch(/^x+\[198000 more characters\]x+$/);
    expect(copy).toMatchObject({ body: '[Buffer]', rows: '[Array]', code: 'E_KEPT' });
    expect(after).toHaveLength(90_000);
  });

  test('a thrown chain of causes may be longer than the limit', () => {
    const deep = setUp();
    const [copy] = deep[route]([deep.codec.thrown(nest(3000, (cause) => new Error('link', { cause })))]);
    let last = copy;
    while (last instanceof Error) last = last.cause;
    expect([copy instanceof Error, last]).toEqual([true, '[Error]']);
  });

  test('a thrown error passes even the lowest limits', () => {
    const tiny = setUp({ maxBytes: 16, maxDepth: 1 });
    const error = new Error('outer', { cause: new Error('inner') });
    deepStrictEqual(tiny[route]([tiny.codec.thrown(error)]), [error]);
  });
});

test('an error whose class fails to load arrives as the nearest that loads', async () => {
  class Unloadable extends AppError {
    static override module = 'broken';
  }
  const { host, post } = setUp();
  host.unloaded.add(AppError);
  const [copy] = await (post([new Unloadable('still here')]) as Deferred).values;
  expect(Object.getPrototypeOf(copy)).toBe(AppError.prototype);
  expect(copy).toMatchObject({ message: 'still here', status: 400 });
});

test('unwrap hands a thrown value over as it is', () => {
  const { codec } = setUp();
  const error = new Error('same');
  expect(codec.unwrap([1, codec.thrown(error)])[1]).toBe(error);
});
