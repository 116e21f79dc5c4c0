import assert from 'node:assert';
import { format, inspect } from 'node:util';
import { TestKit } from 'corecast/testkit';
import pino from 'pino';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { listen, sharedSystem, thrownBy } from '../fixtures/system.js';
import * as decorated from './fixtures/decorated.js';

const shared = sharedSystem();

const USES = {
  inspect: (value) => [inspect(value), inspect(value, { showHidden: true, getters: true, customInspect: false })],
  format: (value) => format('%s %o %j %d', value, value, value, value),
  JSON: (value) => JSON.stringify({ value }),
  String: (value) => [String(value), `${value}`, value.toString(), [value].toLocaleString(), value.valueOf()],
  'own properties': (value) => [Object.entries(value), { ...value }, Reflect.apply(value.hasOwnProperty, value, ['a'])],
  structuredClone: (value) => structuredClone(value),
  await: async (value) => expect((await value) === value).toBe(true),
  'node:assert': (value, echoed) => {
    assert.deepStrictEqual(value, echoed);
    expect(thrownBy(() => assert.deepStrictEqual(value, { other: 1 })).code).toBe('ERR_ASSERTION');
  },
  matchers: (value, echoed) => {
    expect(value).toEqual(echoed);
    expect({ other: 1 }).not.toEqual(value);
    expect(thrownBy(() => expect([value]).toEqual([1])).name).toBe('AssertionError');
    const spy = vi.fn();
    spy(value);
    expect(thrownBy(() => expect(spy).toHaveBeenCalledWith(1)).name).toBe('AssertionError');
  },
  // What Jest does with the value that it is given.
  'probes for a matcher or a DOM node': (value) => {
    value.asymmetricMatch?.();
    if (value.constructor?.name) value.hasAttribute?.('is');
  },
  pino: (value) => pino({}, { write() {} }).info({ value }, '%s %o', value, value),
};

describe.each(['ref', 'tell', 'ask', 'push', 'stream'])('a library that is given a %s', (part) => {
  test.each(Object.keys(USES))('sends no message: %s', async (use) => {
    const ref = shared.system.spawn(TestActor, { dispatcher: 'main' });
    const deadLetters = listen(shared.system, 'deadLetter');
    const [value, echoed] = [ref, await ref.ask.echo(ref)].map((each) => (part === 'ref' ? each : each[part]));
    await USES[use](value, echoed);
    await ref.ask.echo();
    await ref.ask.echo();
    expect(deadLetters.items).toEqual([]);
  });
});

test('refs to two actors are unequal, and so are their verbs', () => {
  const [one, other] = [1, 2].map(() => shared.system.spawn(TestActor, { dispatcher: 'main' }));
  expect(one).not.toEqual(other);
  expect(one.ask).not.toEqual(other.ask);
});

test('a send through a copy of a ref, or a Proxy around one, says so', () => {
  const ref = shared.system.spawn(TestActor, { dispatcher: 'main' });
  for (const copy of [Object.assign(Object.create(Object.getPrototypeOf(ref)), ref), new Proxy(ref, {})]) {
    expect(() => copy.tell.echo()).toThrow(`through a copy of the ref to ${ref.path}`);
  }
});

test('an actor prints, serialises and copies as its fields', async () => {
  const printed = await shared.system.spawn(decorated.SelfPrinter).ask.print();
  expect(printed).toEqual(['SelfPrinter { count: 1 }', '{"count":1}', '[object Object]', { count: 1 }, { count: 1 }]);
});

describe('a decorated class', () => {
  const { subclass, proxyOfClass, proxyFromConstructor, plainFunction, everyProperty } = decorated;
  const classes = Object.entries({ subclass, proxyOfClass, proxyFromConstructor, plainFunction, everyProperty });

  test.each(classes)('runs with its decorator, and restarts: %s', async (name, type) => {
    for (const dispatcher of ['left', 'main']) {
      const actor = shared.system.spawn(type, { name, dispatcher });
      expect([await actor.ask.greet(), await actor.ask.greet()]).toEqual([`traced ${name} 1`, `traced ${name} 2`]);
      await expect(actor.ask.fail()).rejects.toThrow('failed');
      expect(await actor.ask.greet()).toBe(`traced ${name} 1`);
      await shared.system.stop(actor);
    }
  });

  test('is not taken for a subclass that no module exports', async () => {
    const unexported = shared.system.spawn(class extends decorated.subclass {});
    await expect(shared.system.ready(unexported)).rejects.toThrow('has no `module` of its own');
  });

  test('is told from another of its module that has the same decorator', async () => {
    const greetings = [decorated.first, decorated.second].map((type) => shared.system.spawn(type).ask.greet());
    expect(await Promise.all(greetings)).toEqual(['traced First', 'traced Second']);
  });

  test('is refused, with what to do, if its base is exported too', async () => {
    const actor = shared.system.spawn(decorated.besideItsBase);
    await expect(shared.system.ready(actor)).rejects.toThrow('export it in place of Exported');
  });

  test('keeps its name as a type of entity', async () => {
    const entity = shared.system.entity(decorated.subclass, 'a');
    expect([entity.path, await entity.ask.greet()]).toEqual(['/user/entities/subclass/a', 'traced a 1']);
  });

  test('can be persistent', async () => {
    const kit = await TestKit.start({ seed: 1 });
    onTestFinished(() => kit.system.terminate());
    const entity = kit.system.entity(decorated.StoredGreeter, 'a');
    expect([await entity.ask.greet(), await entity.ask.greet()]).toEqual(['traced 1', 'traced 2']);
  });
});
