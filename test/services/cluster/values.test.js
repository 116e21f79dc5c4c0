import { deepStrictEqual } from 'node:assert';
import { connect } from '@nats-io/transport-node';
import { SerializationError, transfer } from 'corecast';
import { expect, onTestFinished, test } from 'vitest';
import { deadLettersTo, inbox, ownSystem, rejectionOf, thrownBy } from '../../fixtures/system.js';
import { Money } from './fixtures/basic-actors.js';
import { newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { LazyValue } from './fixtures/lazy-class.js';
import { entityOn, members, TYPES } from './fixtures/members.js';
import { Overdrawn, Scripted, UnlistedValue, WithoutTypeName } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const narrow = sharedNats({ config: 'max_payload: 4096' });

function samples() {
  const cycle = { list: [] };
  cycle.list.push(cycle, cycle.list);
  return [
    [undefined, null, true, -0, Number.NaN, 2 ** 53, -(7n ** 90n), '', 'é', '\ud800'],
    JSON.parse('{ "__proto__": { "admin": true }, "": 1 }'),
    Object.assign(Object.create(null), { bare: 1 }),
    Object.assign(new Array(1000), { 7: 'seven', named: true }),
    [new Date(5), /a/giu, new URL('https://example.com/a'), new Map([[{}, new Set([1])]])],
    [Buffer.from('abc'), new Float64Array([0.5]), new Uint8Array(100_000).fill(7), new ArrayBuffer(3)],
    [new Money(5), new Overdrawn('No', { code: 'X' }), new AggregateError([new TypeError('Inner')], 'Outer')],
    cycle,
  ];
}

test('values arrive equal, from the main thread and from a worker', async () => {
  const [a, b] = await members(nats, 'ab');
  const [ref, worker] = [await sendRefTo(b.system.spawn(Scripted), b, a), a.system.spawn(Scripted)];
  for (const value of samples()) {
    deepStrictEqual(await ref.ask.echo(value), value);
    deepStrictEqual(await worker.ask.send(ref, 'ask', 'echo', [value]), value);
  }
  const list = [1];
  ref.tell.note(list);
  list.push(2);
  expect(await ref.ask.notes()).toEqual([[1]]);
});

test('what cannot leave the member is refused at the send, also for an entity that is here', async () => {
  const [a, b] = await members(nats, 'ab');
  const { system: stranger } = await ownSystem();
  const { port1 } = new MessageChannel();
  const refused = [
    [new SharedArrayBuffer(8), /shared memory/],
    [new Int32Array(new SharedArrayBuffer(8)), /shared memory/],
    [new WithoutTypeName(), /typeName/],
    [() => {}, /function/],
    [stranger.expose({}), /another actor system/],
    [transfer(port1, [port1]), /a MessagePort/],
  ];
  const refs = [
    await sendRefTo(b.system.spawn(Scripted), b, a),
    a.system.spawn(Scripted, { member: 'b' }),
    await entityOn(a.system, 'a'),
  ];
  for (const ref of refs) {
    for (const [value, why] of refused) {
      const error = thrownBy(() => ref.tell.note({ field: value }));
      expect(error).toBeInstanceOf(SerializationError);
      expect(error.message).toContain(`note() to ${ref.path}: args[0].field`);
      expect(error.message).toMatch(why);
    }
    await expect(ref.ask.make('shared')).rejects.toThrow(/reply\.memory: shared memory/);
    await expect(a.system.spawn(Scripted).ask.read(ref, 'oneThen', ['shared'])).rejects.toThrow(SerializationError);
    expect(await ref.ask.notes()).toEqual([]);
  }
  expect(() => a.system.spawn(Scripted, { member: 'b', args: [new SharedArrayBuffer(8)] })).toThrow(SerializationError);
  expect(() => a.system.events.publish('topic', new SharedArrayBuffer(8))).toThrow(SerializationError);
  port1.close();
});

test('a transfer detaches at the send', async () => {
  const [a, b] = await members(nats, 'ab');
  const [ref, bytes] = [await sendRefTo(b.system.spawn(Scripted), b, a), new Uint8Array([1, 2, 3])];
  const echo = ref.ask.echo(transfer(bytes, [bytes.buffer]));
  expect(bytes.length).toBe(0);
  expect(await echo).toEqual(new Uint8Array([1, 2, 3]));
});

test('one size limit holds for arguments, moved buffers and replies, wherever an entity is', async () => {
  const [a] = await members(nats, 'ab', 'corecast.cluster.max-message-size = 64KiB');
  for (const member of 'ab') {
    const [ref, bytes] = [await entityOn(a.system, member), new Uint8Array(70_000)];
    expect(() => ref.tell.note('x'.repeat(70_000))).toThrow(SerializationError);
    expect(() => ref.tell.note(transfer(bytes, [bytes.buffer]))).toThrow(SerializationError);
    expect(bytes.length).toBe(70_000);
    await expect(ref.ask.make('text', 70_000)).rejects.toThrow(SerializationError);
    expect(await ref.ask.echo('x'.repeat(65_000))).toHaveLength(65_000);
  }
});

test('a server with a small max_payload carries large values, in order', async () => {
  const [a, b] = await members(narrow, 'ab');
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  const texts = Array.from({ length: 200 }, (_, index) => 'x'.repeat(index === 7 ? 1_000_000 : 3950 + index));
  for (const text of texts) ref.tell.note(text);
  deepStrictEqual(await ref.ask.notes(), texts);
});

test('a class that the recipient has not listed rejects the ask, and is not malformed', async () => {
  const [a, b] = await members(nats, 'ab');
  const own = b.system.spawn(Scripted);
  const [ref, letters] = [await sendRefTo(own, b, a), deadLettersTo(b.system, own)];
  for (const ask of [() => ref.ask.echo(new UnlistedValue()), () => ref.ask.make('secret')]) {
    const error = await rejectionOf(ask());
    expect([error.code, error.message]).toEqual([
      'SERIALIZATION',
      expect.stringMatching(/"secret" is not among the types/),
    ]);
  }
  expect(await letters.find()).toMatchObject({ method: 'echo', reason: 'undecodable' });
  await expect(a.system.ready(a.system.spawn(Scripted, { member: 'b', args: [new UnlistedValue()] }))).rejects.toThrow(
    /"secret"/,
  );

  const log = inbox(a.system);
  await ref.ask.forward('news', log.ref);
  for (const event of [new UnlistedValue(), 'next']) a.system.events.publish('news', event);
  expect(await log.first(1)).toEqual(['next']);
  for (const { system } of [a, b]) expect((await system.stats()).cluster.malformed).toBe(0);
});

test('an error is never refused: it falls back on an ancestor, and describes what cannot travel', async () => {
  const join = newCluster(nats, TYPES);
  const [a, b] = [await join('a', { types: [] }), await join('b')];
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  const rejection = await rejectionOf(ref.ask.raise(new Overdrawn('No', { cause: new URIError('Why') })));
  expect([rejection.constructor.name, rejection.message, rejection.cause]).toEqual([
    'Rejection',
    'No',
    new URIError('Why'),
  ]);
  const error = await rejectionOf(ref.ask.raiseUnsendable());
  expect(error).toBeInstanceOf(TypeError);
  expect({ ...error }).toEqual({ memory: '[SharedArrayBuffer]', call: '[Function: call]', plain: 1 });
});

test("junk and other wire versions on a member's subject are dropped, counted and logged", async () => {
  const [a, b, join] = await members(nats, 'ab');
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  const client = await connect({ servers: nats.url });
  onTestFinished(() => client.close());
  const subject = `corecast.${join.clusterName}.to.${b.cluster.members.find(({ name }) => name === 'b').id}`;
  const junk = [Buffer.alloc(0), Buffer.from('{"hello":1}'), Buffer.alloc(64, 0xcc).fill(1, 1, 2), Buffer.of(0x91, 3)];
  for (const bytes of junk) client.publish(subject, bytes);
  await b.logs.find(({ message }) => message.includes('wire version 3'));
  expect((await b.system.stats()).cluster.malformed).toBe(junk.length);
  expect(await ref.ask.echo(1)).toBe(1);
});

test('messages stay in order while the main thread loads the class of one', async () => {
  const join = newCluster(nats, { types: [Scripted, LazyValue] });
  const [a, b] = [await join('a'), await join('b')];
  const [ref, sender] = [await sendRefTo(b.system.spawn(Scripted), b, a), a.system.spawn(Scripted)];
  expect(await sender.ask.noteLazyValue(ref)).toEqual([1, { ...new LazyValue() }, 2]);
});

test('the scalars of a tell arrive equal, whether or not they can go without a payload', async () => {
  const [a, b] = await members(nats, 'ab');
  const ref = await sendRefTo(b.system.spawn(Scripted), b, a);
  const numbers = [0, -0, -1, 0.1, 2 ** 32, -(2 ** 53), 1e300, Number.NaN, -Infinity];
  const values = [...numbers, true, null, undefined, 1n, '', 'é😀', '\ud800', '\ufeff', 'x'.repeat(64), 'x'.repeat(65)];
  for (const value of values) ref.tell.note(value);
  expect(await ref.ask.notes()).toStrictEqual(values);
});
