import { pack, unpack } from '@corecast/wire/msgpack';
import { expect, test, vi } from 'vitest';
import { forbiddenCalls, Listed, Unlisted } from './fixtures/actors.js';
import {
  batch,
  frame,
  message,
  nodeOf,
  OWN_ID,
  payload,
  peerToken,
  RefToken,
  spawnFrame,
  startMember,
  withHeaders,
} from './fixtures/scripted-peer.js';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const rawPayload = (bytes) => ({ bytes: hex(bytes), refs: [], classKeys: [] });

async function withEcho(config) {
  const member = await startMember(config);
  const calls = [];
  const token = member.tokenOf(member.system.expose({ echo: (value) => calls.push(value) && value }));
  return { ...member, token, calls };
}

async function expectOnlyCounted({ gateway, ask, token, calls }, count = 1) {
  expect(gateway.malformedCount).toBe(count);
  expect(await ask(token, 'echo', 'alive')).toMatchObject({ kind: 'result', values: ['alive'] });
  expect(calls).toEqual(['alive']);
}

test.each([
  ['nothing', Buffer.alloc(0)],
  ['text', Buffer.from('hello')],
  ['a later version', pack(unpack(batch({})).with(0, 3))],
  ['wire version 1', hex(`cc 01 00 12 000000000000f03f ${'00'.repeat(14)}f03f ${'62'.repeat(16)}2e31`)],
  ['a flag that is a number', batch({ continues: 2 })],
  ['half a batch', batch({}).subarray(0, 20)],
  ['a number that is none', batch({ number: Number.NaN })],
  ['an acknowledgement of what was never sent', batch({ ack: 99 })],
  ['a list of four thousand million items', hex('dd ffffffff')],
])('%s in place of a batch is dropped and counted', async (_, bytes) => {
  const member = await withEcho();
  member.gateway.receive(OWN_ID, bytes);
  await expectOnlyCounted(member);
});

test('a batch from a view that never comes is counted after a lease', async () => {
  const member = await withEcho();
  const { clock } = member.runtime;
  member.gateway.receive(OWN_ID, batch({ view: 2 ** 40 }));
  member.renew();
  expect(member.gateway.malformedCount).toBe(0);
  const later = clock.now() + 60_000;
  const now = vi.spyOn(clock, 'now').mockReturnValue(later);
  member.renew();
  now.mockRestore();
  await expectOnlyCounted(member);
});

test.each([
  ['no bytes', rawPayload('')],
  ['values that are no list', rawPayload('01')],
  ['a string that is cut short', rawPayload('91 d920')],
  ['four thousand million elements', rawPayload('91 dd ffffffff')],
  ['four thousand million bytes', rawPayload('91 c6 ffffffff')],
  ['bytes after its values', rawPayload('91 00 00')],
  ['an unknown tag', rawPayload('91 91 55')],
  ["one of msgpackr's extensions", rawPayload('91 d4 72 40 91 a161 01')],
  ['a reference to nothing', rawPayload('91 92 0d 05')],
  ["another message's keys", rawPayload('91 93 01 00 01')],
  ['a key that is no string', rawPayload('91 81 90 01')],
  ['a class that it does not name', rawPayload('91 92 0a 00')],
  ['a ref that it does not list', rawPayload('91 92 06 00')],
  ['endless nesting', rawPayload(`91 ${'9200'.repeat(100_000)} 00`)],
  ['more arguments than a call can take', rawPayload(`dd 00020000 ${'00'.repeat(0x20000)}`)],
  ['an ill-formed ref', payload(new RefToken('/user/a'))],
])('a message with %s is dropped and counted, and rejects its ask', async (_, payload) => {
  const member = await withEcho();
  member.send({ ...message(member.token, 'echo', 1), payload });
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({
    kind: 'error',
    values: [{ code: 'SERIALIZATION' }],
  });
  await expectOnlyCounted(member);
});

test.each([
  ['is cut short', (token) => pack([nodeOf(message(token, 'echo', 0, 1))]).subarray(0, -3)],
  ['is no list', () => pack('frames')],
])('a body that %s is dropped and counted', async (_, make) => {
  const member = await withEcho();
  member.sendBody(make(member.token));
  await expectOnlyCounted(member);
});

const wrong = (token) => message(token, 'echo', 0, 'wrong');

test.each([
  ['a frame that is no list', () => 7],
  ['a frame of an unknown kind', () => [99, 'x']],
  ['a frame whose kind is no number', () => ['length', 'x']],
  ['a frame that lacks a field', () => nodeOf(frame('failed', { token: 'x', restarts: 0 })).slice(0, 2)],
  ['a message without a recipient', (token) => nodeOf(wrong(token)).with(1, null)],
  ['a message with an ill-formed recipient', (token) => nodeOf(wrong(token)).with(1, 7)],
  ['a message with an unknown method', (token) => nodeOf({ ...wrong(token), method: 5 })],
  ['a message with ill-formed headers', (token) => nodeOf(withHeaders(wrong(token), { deadline: 'soon' }))],
  ['a push without an ask id', (token) => nodeOf(withHeaders(wrong(token), { push: true }))],
  ['a message that ends after its method', (token) => nodeOf(wrong(token)).slice(0, 3)],
  ['a message without a payload', (token) => nodeOf(wrong(token)).slice(0, 4)],
  ['a tell with more than scalars', (token) => nodeOf({ ...wrong(token), payload: [[1]] })],
  ['a tell with too many arguments', (token) => nodeOf({ ...wrong(token), payload: new Array(0x20000).fill(1) })],
  ['a negative credit', () => nodeOf(frame('credit', { askId: 1, items: -1 }))],
  ['a credit of nothing', () => nodeOf(frame('credit', { askId: 1, items: 0 }))],
  ["an event on one of corecast's topics", () => nodeOf(frame('event', { topic: 'memberLost' }, {}))],
  ['a registration of no ref', () => nodeOf(frame('register', { service: 'key' }, {}))],
  ["a child of another member's", (token) => nodeOf(spawnFrame(token, { parent: token }))],
])('%s is dropped and counted, and the next frame is read', async (_, make) => {
  const member = await withEcho();
  const other = member.tokenOf(member.system.expose({ ping: () => 'pong' }));
  member.sendBody(pack([make(member.token), nodeOf(message(other, 'ping', 1))]));
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({ values: ['pong'] });
  await expectOnlyCounted(member);
});

test('messages that share an ill-formed recipient do not go to the one before', async () => {
  const member = await withEcho();
  const node = nodeOf(wrong(member.token));
  member.sendBody(pack([nodeOf(message(member.token, 0, 1)), [...node.with(1, 7), 0, ['wrong']]]));
  await expectOnlyCounted(member, 2);
});

test('a malformed message does not harm those that share its frame', async () => {
  const member = await withEcho();
  const other = member.tokenOf(member.system.expose({ ping: () => 'pong' }));
  member.sendBody(pack([[...nodeOf(message(other, 'ping', 0)), -1, [], null, 1, [], null]]));
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({ values: ['pong'] });
  await expectOnlyCounted(member);
});

test('an actor whose ref was never sent cannot be reached by guessing, or through its parent', async () => {
  const member = await withEcho();
  const unlisted = member.system.spawn(Unlisted, { name: 'unlisted', dispatcher: 'main' });
  member.system.spawn(Listed, { member: 'peer' });
  const { parent: guardian } = await member.next('spawn');
  const guesses = [
    member.token.replace(/:\d+(?=:[^:]+$)/, `:${unlisted.address.serial}`),
    '/system/entities/journal/1',
  ];
  for (const guess of guesses) member.send(message(guess, 'echo', 0), frame('stop', { token: guess }));
  member.send(message(guardian, 2, 1, 'unlisted'));
  await expectOnlyCounted(member, 5);
  await member.system.ready(unlisted);
  expect(forbiddenCalls).toEqual([]);
});

test('a class is never loaded by a key from the network', async () => {
  const member = await withEcho();
  const load = vi.spyOn(member.runtime.loader, 'load');
  const key = member.runtime.loader.classKey(Unlisted);
  const instance = new (Object.assign(class {}, { key }))();
  expect(await member.ask(member.token, 'echo', instance)).toMatchObject({ kind: 'error' });
  member.send(spawnFrame(peerToken('child'), { typeName: key }));
  await member.next('refused');
  expect([load.mock.calls, member.calls]).toEqual([[], []]);
});

test('a few bytes do not make a large allocation', async () => {
  const member = await withEcho();
  const kept = [];
  const collector = member.tokenOf(member.system.expose({ keep: (value) => void kept.push(value) }));
  const before = process.memoryUsage().heapUsed;
  // Eight arrays of thirty million holes, and a hundred thousand classes that nothing uses.
  member.send({ ...message(collector, 'keep', 0), payload: rawPayload(`91 99 00 ${'92 03 ce01c9c380'.repeat(8)}`) });
  member.send({ ...message(collector, 'keep', 1), payload: { ...payload(), classKeys: new Array(100_000).fill('') } });
  // Eight nested lists that each claim thirty million items, as a batch, a body and a payload.
  const lists = 'dd01c9c380'.repeat(8);
  member.gateway.receive(OWN_ID, hex(lists));
  member.sendBody(hex(lists));
  member.send({ ...message(collector, 'keep', 0), payload: rawPayload(lists) });
  expect(member.gateway.malformedCount).toBe(3);
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({ kind: 'result' });
  expect(kept[0].map(({ length }) => length)).toEqual(new Array(8).fill(30_000_000));
  expect(process.memoryUsage().heapUsed - before).toBeLessThan(100e6);
});
