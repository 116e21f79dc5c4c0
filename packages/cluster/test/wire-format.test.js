/** Members of different releases talk during a roll. If one of these bytes must change, so must the wire version. */
import { deepStrictEqual } from 'node:assert';
import { Rejection } from '@corecast/core';
import { FIND_CHILD, PASSIVATE, READY, STOP_IN_TURN, Terms } from '@corecast/core/remote';
import { expect, test } from 'vitest';
import { readBatch } from '../src/transport/batch.js';
import * as frames from '../src/transport/frames.js';
import { Coin, Listed } from './fixtures/actors.js';
import { batch, frame, PEER_ID, peerToken, RefToken, rawFrame, startMember } from './fixtures/scripted-peer.js';

const bytesOf = (hex) => Buffer.from(hex.replaceAll(/\s/g, ''), 'hex');
const text = (string) => Buffer.from(string, 'latin1').toString('hex');

test("a batch's head", () => {
  const head = { number: 2, confirms: 3, view: 4, continues: true };
  const golden = bytesOf(`cc 01 01 12 0000000000000040 0000000000000840 0000000000001040 ${text(PEER_ID)} ff`);
  expect(batch(head, Buffer.of(255))).toEqual(golden);
  expect(readBatch(golden)).toEqual({ ...head, sender: PEER_ID, body: Buffer.of(255) });
});

test("a frame's head, its kinds and corecast's own requests", () => {
  expect(frame(frames.CREDIT, 0x01020304, 16)).toEqual(bytesOf('06 04030201 0a000000 00000000 01 0410000000'));
  const kinds = ['TARGET', 'TERMS', 'MESSAGE', 'RESOLVE', 'REJECT', 'ITEM', 'CREDIT', 'CANCEL', 'PAYLOAD', 'NOTICE'];
  expect(kinds.map((kind) => Reflect.get(frames, kind))).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  expect([READY, STOP_IN_TURN, FIND_CHILD, PASSIVATE].map(frames.writeMethod)).toEqual([0, 1, 2, 3]);
});

test('the order of the terms', () => {
  const postmark = { hops: 2, sender: '/user/a', cause: 'c', trace: 't' };
  const terms = Object.assign(new Terms(), { priority: 1, expiresAt: 150, window: 32, hashKey: 'k', postmark });
  const written = [1, 50, false, 32, 'k', 2, '/user/a', 'c', 't'];
  expect(frames.writeTerms(terms, true, 100)).toEqual(written);
  expect(frames.readTerms(written, 1000)).toMatchObject([{ expiresAt: 1050, window: 32, hashKey: 'k' }, postmark]);
});

test("a stream's bytes and a deadline follow the terms that older members know", () => {
  const terms = Object.assign(new Terms(), { windowBytes: 64, timeoutMs: 70, deadline: 150 });
  const written = frames.writeTerms(terms, true, 100);
  expect(written).toEqual([0, Infinity, false, 0, ...Array(5).fill(undefined), [64, 70, 50]]);
  expect(frames.readTerms(written, 1000)).toMatchObject([
    { windowBytes: 64, timeoutMs: 70, deadline: 1050 },
    undefined,
  ]);
  expect(frames.readTerms(written.slice(0, 5), 1000)[0]).toEqual(new Terms());
  expect(() => frames.readTerms(written.with(9, [64, 70, 'soon']), 0)).toThrow('ill-formed');
  expect([frames.INQUIRY, frames.PROGRESS]).toEqual([10, 11]);
});

const stackless = (error) => Object.assign(error, { stack: 's' });
const cycle = [];
cycle.push(cycle);
const VALUES = [
  [
    'primitives',
    [undefined, null, false, true, 1, -0, 5n],
    '00000000 01 1007 00 01 02 03 0401000000 050000000000000080 060500000000000000',
  ],
  ['text', ['é', '\ud800', -(2n ** 64n)], `00000000 01 1003 0801e9 090100d8 0701 0811${text('10000000000000000')}`],
  ['records', [{ a: 1 }, { a: 2 }], `00000000 01 1002 0c 35e3edf9 01 ${text('["a"]   ')} 0401000000 0d00 0402000000`],
  ['collections', new Map([[new Set([null]), cycle]]), '00000000 01 1201 130101 9001 0a0a000000'],
  [
    'binary data',
    [Buffer.of(1), new Uint16Array([2]), new Date(3)],
    '00000000 01 1003 17000101 1705020200 1500010403000000',
  ],
  ['an instance', new Coin(7), `14000000 01 1a00 01 0805${text('cents')} 0407000000 01 0809${text('type:coin')}`],
  ['a ref', new RefToken('/user/entities/listed/1'), `00000000 01 1401 0817${text('/user/entities/listed/1')}`],
  [
    'an error',
    stackless(new TypeError('m')),
    `00000000 01 1c0100 0809${text('TypeError')} 00 02 0805${text('stack')} 00 080173 0807${text('message')} 00 08016d`,
  ],
];

test.each(VALUES)('%s', async (_, value, hex) => {
  const body = bytesOf(hex);
  expect(frame(frames.MESSAGE, 0, value).subarray(frames.HEAD_BYTES).toString('hex')).toBe(body.toString('hex'));
  const member = await startMember();
  const token = member.tokenOf(member.system.expose({ echo: (each) => each }));
  member.send(frame(frames.TARGET, 0, token, 'echo'), rawFrame(frames.MESSAGE, 1, body));
  deepStrictEqual((await member.nextFrame(({ askId }) => askId === 1)).values, [value]);
});

test("the token of a ref, the key of corecast's own classes, and what is said of a child", async () => {
  const member = await startMember();
  const child = member.system.spawn(Listed, { name: 'child', member: 'peer', mailbox: 'box' });
  const [, token, ...rest] = (await member.notice('spawn')).values;
  expect(token).toMatch(/^\/remote\/own\/user\/child#a{16}\.1:0:0:\d+:[\w-]{16}$/);
  expect(rest).toEqual([expect.stringMatching(/^\/remote\/own\/user#/), 'listed', '', 'box', false]);
  member.send(frame(frames.NOTICE, 0, 'spawned', token), frame(frames.NOTICE, 0, 'failed', token, 0));
  expect((await member.notice('signal')).values).toEqual(['signal', token, 'restart', '', 0]);
  const stopped = member.system.stop(child);
  expect((await member.notice('signal')).values).toEqual(['signal', token, 'stop', '', 0]);
  member.send(frame(frames.NOTICE, 0, 'terminated', token));
  await stopped;
  expect(member.gateway.session.refs.keyOf(Rejection)).toBe('corecast:Rejection');
  expect(member.gateway.malformedCount).toBe(0);
});

test('fields that a later release appends to a notice or to terms are passed over', async () => {
  const member = await startMember();
  const spawn = ['spawn', peerToken('child'), peerToken('parent', 8), 'listed', 'main', '', false, 'more'];
  member.send(frame(frames.PAYLOAD, 0, undefined), frame(frames.NOTICE, 0, ...spawn));
  expect((await member.notice('spawned')).values).toEqual(['spawned', peerToken('child')]);
  expect(frames.readTerms([1, 5, false, 0, undefined, 1, 's', 'c', 't', 'more'], 0)[0].priority).toBe(1);
});
