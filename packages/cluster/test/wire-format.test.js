/** Members of different releases talk during a roll. If one of these bytes must change, so must the wire version. */
import { deepStrictEqual } from 'node:assert';
import { Rejection } from '@corecast/core';
import { FIND_CHILD, MessageHeaders, PASSIVATE, PING, READY, STOP_IN_TURN } from '@corecast/core/internal';
import { pack, unpack } from 'msgpackr';
import { expect, test } from 'vitest';
import { readHeaders, writeHeaders, writeMethod } from '../src/remoting/headers.js';
import { maxBodyBytes, packBatch, unpackBatch } from '../src/transport/batch.js';
import { packFrames } from '../src/transport/frames.js';
import { Coin, Listed } from './fixtures/actors.js';
import {
  frame,
  framesIn,
  message,
  nodeOf,
  PEER_ID,
  payload,
  peerToken,
  RefToken,
  spawnFrame,
  startMember,
  withHeaders,
} from './fixtures/scripted-peer.js';

const bytesOf = (hex) => Buffer.from(hex.replaceAll(/\s/g, ''), 'hex');
const str = (text) => (0xa0 + text.length).toString(16) + Buffer.from(text, 'latin1').toString('hex');

test('a batch', () => {
  const fields = { sender: PEER_ID, number: 2, ack: 3, view: 4, sentAt: 0.5, continues: true, body: Buffer.of(255) };
  const golden = bytesOf(`98 02 ${str(PEER_ID)} 02 03 04 cb3fe0000000000000 c3 c401ff`);
  expect(packBatch(fields)).toEqual(golden);
  expect(unpackBatch(golden)).toEqual(fields);
});

test('a batch with the largest numbers and a full body fits its limit', () => {
  const [number, limit] = [Number.MAX_SAFE_INTEGER, 100_000];
  const sender = `${'f'.repeat(16)}.${'9'.repeat(15)}`;
  const body = Buffer.alloc(maxBodyBytes(sender, limit));
  const fields = { sender, number, ack: number, view: number, sentAt: 0.5, continues: true, body };
  expect(packBatch(fields)).toHaveLength(limit);
});

const PAYLOAD = { bytes: Buffer.of(0x90), refs: ['r'], classKeys: ['c'] };
const PACKED = [Buffer.of(0x90), ['r'], ['c']];
const trace = { hops: 2, sender: '/user/a', cause: 'c', context: 't' };
const HEADERS = {
  priority: 1,
  expiresAt: 150,
  deadline: 160,
  timeoutMs: 70,
  progress: false,
  contextValues: ['id', 'sr1'],
  push: false,
  window: 32,
  windowBytes: 64,
  hashKey: 'k',
  trace,
};
const SPAWN = { token: 't', parent: 'p', typeName: 'n', args: PAYLOAD, recreated: true, dispatcher: 'd', mailbox: 'm' };
const KINDS = `message result error item credit cancel inquiry progress ping watch stop ended spawn signal
  spawned refused leaving failed terminated register deregister event`.split(/\s+/);

test.each([
  [
    'message',
    { target: 't', method: 'm', askId: 1, payload: PAYLOAD, headers: HEADERS },
    ['t', 'm', 1, PACKED, [1, 150, 160, 70, false, 32, 64, 'k', [2, '/user/a', 'c', 't'], false, ['id', 'sr1']]],
  ],
  [
    'message',
    { target: 't', method: 'm', askId: 0, payload: [1, 'a', true, null] },
    ['t', 'm', 0, [1, 'a', true, null], null],
  ],
  ['result', { askId: 1, payload: { ...PAYLOAD, refs: [], classKeys: [] } }, [1, PAYLOAD.bytes]],
  ...['result', 'error', 'item'].map((kind) => [kind, { askId: 1, payload: PAYLOAD }, [1, PACKED]]),
  ['credit', { askId: 1, items: 16 }, [1, 16]],
  ...['cancel', 'inquiry'].map((kind) => [kind, { askId: 1 }, [1]]),
  ['progress', { askId: 1, agoMs: Infinity }, [1, Infinity]],
  ['ping', {}, []],
  ...['watch', 'stop', 'spawned', 'leaving'].map((kind) => [kind, { token: 't' }, ['t', null]]),
  ...['ended', 'refused', 'terminated'].map((kind) => [kind, { token: 't', payload: PAYLOAD }, ['t', PACKED]]),
  ['spawn', { ...SPAWN, payload: PAYLOAD }, ['t', 'p', 'n', PACKED, true, 'd', 'm', PACKED]],
  ['signal', { token: 't', signal: 's', delayMs: 5, path: '/', payload: PAYLOAD }, ['t', 's', 5, '/', PACKED]],
  ['failed', { token: 't', restarts: 2, origin: 'o', payload: PAYLOAD }, ['t', 2, 'o', PACKED]],
  ...['register', 'deregister'].map((kind) => [kind, { service: 's', payload: PAYLOAD }, ['s', PACKED]]),
  ['event', { topic: 't', payload: PAYLOAD }, ['t', PACKED]],
])("the frame '%s', as a plain MessagePack reader sees it", (kind, fields, nodes) => {
  const body = packFrames([{ kind, ...fields }]);
  expect(framesIn(body)).toEqual([{ kind, ...fields }]);
  expect(unpack(body)).toEqual([[KINDS.indexOf(kind), ...nodes]]);
});

test('messages in a row share a frame if they have the same recipient and method', () => {
  const call = (target, method, askId) => ({ kind: 'message', target, method, askId, payload: [] });
  const frames = [call('a', 'm', 1), call('a', 'm', 2), call('b', 'm', 3), call('b', 'n', 4)];
  frames.push(withHeaders(call('b', 'n', 5), {}), call('b', 'n', 6), { kind: 'ping' }, call('b', 'n', 7));
  const nodes = unpack(packFrames(frames));
  expect(nodes[0]).toEqual([0, 'a', 'm', 1, [], null, 2, [], null]);
  expect(nodes).toHaveLength(5);
  expect(framesIn(packFrames(frames))).toEqual(frames);
});

test.each([[7], ['text'], [undefined], [null]])('the scalar %j is answered in its frame', async (value) => {
  const member = await startMember();
  member.send({
    ...message(member.tokenOf(member.system.expose({ echo: (each) => each })), 'echo', 1),
    payload: [value],
  });
  expect((await member.next('result')).payload).toStrictEqual([value]);
});

test.each(['\ud800', '\ufeffa', `\ufeff${'a'.repeat(100)}`])('the text %j in a field arrives unchanged', (topic) => {
  expect(framesIn(packFrames([{ kind: 'event', topic }]))).toEqual([{ kind: 'event', topic }]);
});

test('system methods go by number', () => {
  expect([READY, STOP_IN_TURN, FIND_CHILD, PASSIVATE, PING].map(writeMethod)).toEqual([0, 1, 2, 3, 4]);
});

test('the headers of a member that knows no progress or context keys are read', () => {
  const { progress, contextValues, ...older } = HEADERS;
  expect(readHeaders(older, true, 0)).toMatchObject({ priority: 1, progress: false, contextValues: undefined });
  expect(() => readHeaders({ ...HEADERS, contextValues: ['id'] }, true, 0)).toThrow('a context key has no value');
});

test("headers keep their values, and their times are moved to the recipient's clock", () => {
  const { trace, ...fields } = HEADERS;
  expect(writeHeaders(Object.assign(new MessageHeaders(), fields, { trace }))).toEqual(HEADERS);
  expect(writeHeaders(new MessageHeaders())).toBeUndefined();
  expect(readHeaders(HEADERS, true, 900)).toMatchObject({ ...fields, expiresAt: 1050, deadline: 1060 });
});

test.each([
  [1e12 - 60_000, 'result'],
  [1e12 + 1, 'error'],
])("a ttl counts from its batch's sentAt: %d gives '%s'", async (sentAt, kind) => {
  const member = await startMember();
  const token = member.tokenOf(member.system.spawn(Listed, { dispatcher: 'main' }));
  member.sendBody(packFrames([withHeaders(message(token, 'echo', 1), { expiresAt: 1e12 })]), { sentAt });
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({ kind });
});

const stackless = (error) => Object.assign(error, { stack: 's' });
const cycle = [];
cycle.push(cycle);
const VALUES = [
  ['primitives', [undefined, null, false, true, 1, -0, 5n], '91 98 00 d40000 c0 c2 c3 01 910f d30000000000000005'],
  ['text', ['é', '\ud800', -(2n ** 64n)], `91 94 00 a2c3a9 9211c40200d8 9210${str('-10000000000000000')}`],
  ['records', [{ a: 1 }, { a: 2 }], `91 93 00 81${str('a')}01 93010002`],
  ['collections', new Map([[new Set([null]), cycle]]), '91 93 04 9205c0 9200920d02'],
  [
    'binary data',
    [Buffer.of(1), new Uint16Array([2]), new Date(3)],
    `91 94 00 c40101 9308${str('Uint16Array')}c4020200 9307${str('Date')}03`,
  ],
  ['an instance', new Coin(7), `91 94 0a 00 ${str('cents')} 07`, { classKeys: ['type:coin'] }],
  ['a ref', new RefToken('/user/entities/listed/1'), '91 92 06 00', { refs: ['/user/entities/listed/1'] }],
  [
    'an error',
    stackless(new TypeError('m')),
    `91 9b 0c ${str('TypeError')} 00 ${str('TypeError')} d40000 ${str('stack')} c2 ${str('s')} ${str('message')} c2 ${str('m')}`,
  ],
];

test.each(VALUES)('a payload with %s', async (_, value, hex, tables = {}) => {
  const golden = { bytes: bytesOf(hex), refs: [], classKeys: [], ...tables };
  expect(payload(value).bytes.toString('hex')).toBe(golden.bytes.toString('hex'));
  const member = await startMember();
  const token = member.tokenOf(member.system.expose({ echo: (each) => each }));
  member.send({ ...message(token, 'echo', 1), payload: golden });
  deepStrictEqual((await member.nextFrame(({ askId }) => askId === 1)).values, [value]);
});

test("the token of a ref, the key of corecast's own classes, and what is said of a child", async () => {
  const member = await startMember();
  const child = member.system.spawn(Listed, { name: 'child', member: 'peer', mailbox: 'box' });
  const { token, parent, ...rest } = await member.next('spawn');
  expect(token).toMatch(/^\/remote\/own\/user\/child#a{16}\.1:0:0:\d+:[\w-]{16}$/);
  expect(parent).toMatch(/^\/remote\/own\/user#/);
  expect(rest).toMatchObject({ typeName: 'listed', dispatcher: undefined, mailbox: 'box', recreated: false });
  member.send(frame('spawned', { token }), frame('failed', { token, restarts: 0 }));
  expect(await member.next('signal')).toMatchObject({ token, signal: 'restart', delayMs: 0 });
  const stopped = member.system.stop(child);
  expect(await member.next('signal')).toMatchObject({ token, signal: 'stop' });
  member.send(frame('terminated', { token }));
  await stopped;
  member.system.events.publish('topic', new Rejection('No'));
  expect((await member.next('event')).payload.classKeys).toContain('corecast:Rejection');
  expect(member.gateway.malformedCount).toBe(0);
});

test('fields that a later release appends to a notice or to headers are ignored', async () => {
  const member = await startMember();
  const token = peerToken('child');
  const ask = nodeOf(withHeaders(message(token, 'echo', 1, 'echoed'), {}));
  ask.at(-1).push('more');
  member.sendBody(pack([[...nodeOf(spawnFrame(token)), 'more'], ask]));
  expect(await member.next('spawned')).toMatchObject({ token });
  expect(await member.next('result')).toMatchObject({ askId: 1, values: ['echoed'] });
});
