import { Actor, resource, SerializationError, transfer } from '@corecast/core';
import { TestKit } from '@corecast/testkit';
import { describe, expect, test, vi } from 'vitest';
import { startKit } from './fixtures/kit.js';

class Holder extends Actor {
  #kept;

  constructor(value) {
    super();
    this.#kept = value;
  }

  keep(value) {
    this.#kept = value;
  }

  kept() {
    return this.#kept;
  }

  leak() {
    return () => {};
  }
}

class Money {
  static module = import.meta.url;
  cents = 5;
}

describe.each(['main', 'default-dispatcher'])('for an actor on %s', (dispatcher) => {
  const spawn = async (...args) => (await startKit()).system.spawn(Holder, { dispatcher, args });

  test('arguments are copied at the send, and so are replies', async () => {
    const [holder, list] = [await spawn(), [1]];
    holder.tell.keep(list);
    list.push(2);
    (await holder.ask.kept()).push(3);
    expect(await holder.ask.kept()).toEqual([1]);
  });

  test('spawn arguments are copied', async () => {
    const list = [1];
    const holder = await spawn(list);
    list.push(2);
    expect(await holder.ask.kept()).toEqual([1]);
  });

  test('what real threads refuse is refused', async () => {
    const holder = await spawn();
    expect(() => holder.tell.keep({ callback() {} })).toThrow(SerializationError);
    expect(() => holder.tell.keep(new (class Cart {})())).toThrow(/Cart/);
    await expect(holder.ask.leak()).rejects.toThrow(SerializationError);
  });

  test('a class with a module keeps its class, exported or not', async () => {
    const holder = await spawn();
    holder.tell.keep(new Money());
    expect(await holder.ask.kept()).toStrictEqual(new Money());
  });

  test('a transfer detaches, shared memory is shared, and a value larger than the ring arrives', async () => {
    const [holder, moved, shared] = [await spawn(), new Uint8Array([7]), new Int32Array(new SharedArrayBuffer(4))];
    const large = 'x'.repeat(1 << 20);
    holder.tell.keep(transfer({ moved, shared, large }, [moved.buffer]));
    shared[0] = 9;
    expect(moved.byteLength).toBe(0);
    expect(await holder.ask.kept()).toEqual({ moved: new Uint8Array([7]), shared, large });
  });
});

describe('provide', () => {
  class Client extends Actor {
    async query(name) {
      return (await this.ctx.use(resources[name])).query();
    }
  }
  const definition = (answer) => ({ create: vi.fn(() => ({ query: () => answer })), dispose: vi.fn() });
  const resources = Object.fromEntries(
    ['database', 'replica', 'cache'].map((name) => [name, resource(import.meta.url, name, definition(name))]),
  );
  const { database, replica, cache } = resources;

  test('gives every thread the fake itself, and neither creates nor disposes of the real one', async () => {
    const fake = { query: vi.fn(() => 'fake') };
    const kit = await startKit({ provide: [[database, fake]] });
    const clients = [kit.system.spawn(Client), kit.system.spawn(Client, { dispatcher: 'main' })];
    for (const client of clients) expect(await client.ask.query('database')).toBe('fake');
    await kit.system.terminate();
    expect(fake.query.mock.contexts.map((each) => each === fake)).toEqual([true, true]);
    expect(database.definition.create).not.toHaveBeenCalled();
    expect(database.definition.dispose).not.toHaveBeenCalled();
  });

  test('takes another resource, and leaves the rest real, one for each thread', async () => {
    const kit = await startKit({ provide: [[database, replica]] });
    const client = kit.system.spawn(Client);
    expect(await client.ask.query('database')).toBe('replica');
    for (const each of [client, kit.system.spawn(Client, { near: client }), kit.system.spawn(Client)]) {
      expect(await each.ask.query('cache')).toBe('cache');
    }
    await kit.system.terminate();
    expect(cache.definition.create).toHaveBeenCalledTimes(2);
    expect(cache.definition.dispose).toHaveBeenCalledTimes(2);
  });

  test.each([[{}], [[database, {}]], [[['database', {}]]], [[[database]]]])('refuses %j', async (provide) => {
    await expect(TestKit.start({ provide })).rejects.toThrow('pairs of a resource and its fake');
  });
});
