import { Actor, oneForOne } from 'corecast';
import { expect, test } from 'vitest';
import { errorText } from '../../packages/core/dist/extensions/telemetry/error-text.js';
import { times } from '../fixtures/helpers.js';
import { ownKit } from '../fixtures/simulation.js';
import { settledStats } from './fixtures/stats.js';

const cyclic = new Error('again');
cyclic.cause = cyclic;
const refuse = () => {
  throw new Error('no');
};

test.each([
  ['a string', 'plain', 'plain'],
  ['an object', { code: 5 }, '{ code: 5 }'],
  ['an object without a prototype', Object.create(null), '[Object: null prototype] {}'],
  [
    'a cause',
    new Error('a', { cause: new TypeError('b', { cause: 1 }) }),
    'Error: a\nCaused by TypeError: b\nCaused by 1',
  ],
  ['a cause that the message repeats', new Error('a: b', { cause: new Error('b') }), 'Error: a: b'],
  ['an aggregate', new AggregateError([new Error('a'), { b: 1 }]), 'AggregateError\n- Error: a\n- { b: 1 }'],
  ['a cycle', cyclic, `Error: again${'\nCaused by Error: again'.repeat(7)}\n…`],
  ['a cause that cannot be read', Object.defineProperty(new Error('a'), 'cause', { get: refuse }), 'Error: a'],
  [
    'an error that cannot be printed',
    Object.assign(new Error(), { toString: refuse }),
    'a value that cannot be printed',
  ],
])('the text of %s', (_, thrown, expected) => {
  expect(errorText(thrown)).toBe(expected);
});

class Fragile extends Actor {
  fail() {
    throw new Error('outer', { cause: new Error('inner') });
  }
}

test.each([
  ['restart', { failures: 3, restarts: 3, stopped: false }],
  ['resume', { failures: 3, restarts: 0, stopped: false }],
  ['stop', { failures: 1, restarts: 0, stopped: true }],
])('a failing actor whose parent decides to %s', async (directive, expected) => {
  class Parent extends Actor {
    supervisorStrategy = oneForOne({ decide: () => directive });

    run() {
      const child = this.ctx.spawn(Fragile);
      times(3, () => child.tell.fail());
    }
  }
  const { kit, system } = await ownKit();
  system.spawn(Parent).tell.run();
  const error = 'Error: outer\nCaused by Error: inner';
  expect((await settledStats(kit)).failing).toMatchObject([{ ...expected, failedToStart: false, error }]);
});

test('an actor that cannot start is marked so, until another of its name has started', async () => {
  class Broken extends Actor {
    preStart = refuse;
  }
  const { kit, system } = await ownKit();
  system.spawn(Broken, { name: 'a' });
  expect((await settledStats(kit)).failing).toMatchObject([{ failedToStart: true, stopped: true }]);
  system.spawn(Fragile, { name: 'a' });
  expect((await settledStats(kit)).failing).toMatchObject([{ failedToStart: false, stopped: false }]);
});
