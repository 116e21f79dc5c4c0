import { Rejection } from '@corecast/core';
import { pack } from '@corecast/wire/msgpack';
import { expect, test, vi } from 'vitest';
import { Coin, forbiddenCalls, Listed, Unlisted } from './fixtures/actors.js';
import {
  frame,
  message,
  nodeOf,
  peerToken,
  RefToken,
  spawnFrame,
  startMember,
  withHeaders,
} from './fixtures/scripted-peer.js';

const SEEDS = Array.from({ length: Number(process.env.FUZZ_SEEDS ?? 2) }, (_, index) => index + 1);
const ROUNDS = 1000;

/** Whole numbers below a limit, from a linear congruential generator's high bits. */
function randomFrom(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

/** Valid exchanges, each a list of frames. */
function exchanges({ own, pool, proxy }, id) {
  const [hosted, parent] = [peerToken(`hosted${id % 7}`, id % 7), peerToken('parent', 8)];
  const cycle = { id };
  cycle.self = cycle;
  const error = Object.assign(new AggregateError([new Rejection('No')], 'Outer'), { stack: '' });
  error.errors[0].stack = '';
  const values = [
    cycle,
    new Map([[1n, new Set(['é\ud800'])]]),
    new Coin(2 ** 70),
    new RefToken(pool),
    new RefToken(hosted),
    error,
  ];
  const leaves = [new Date(1), /a/g, Buffer.of(1, 2), new Float64Array(2), Object.assign([], { 9: 1 }), -(9n ** 30n)];
  const call = (token, method, ...args) => message(token, method, id, ...args);
  const trace = { hops: 2, sender: '/user/a', cause: 'c', context: 't' };
  const signal = ['restart', 'resume', 'escalated', 'suspend', 'ancestor-stopping', 'stop', 'unsuspend'][id % 7];
  const report = ['spawned', 'failed', 'leaving', 'spawned', 'refused', 'terminated'][id % 6];
  return [
    [call(own, 'echo', values)],
    [call(pool, 'echo', leaves)],
    [call(hosted, 'echo', values[id % 6], leaves[id % 6])],
    [call(`/user/entities/listed/${id % 5}`, id % 2 === 0 ? 'echo' : id % 5, 'name')],
    [call(hosted, id % 5, 'name')],
    [call(proxy, 'echo', 1)],
    [
      { ...message(own, 'echo', 0), payload: [id, 'text'] },
      { ...call(own, 'echo'), payload: [id] },
    ],
    [withHeaders(call(pool, 'echo', 1), { priority: 1, expiresAt: 500, push: true, hashKey: 'key', trace })],
    [
      withHeaders(call(own, 'count'), { window: 1 }),
      frame('credit', { askId: id, items: 1 }),
      frame('inquiry', { askId: id }),
      frame('cancel', { askId: id }),
    ],
    ['progress', 'result', 'error', 'item'].map((kind) => frame(kind, { askId: id % 50, agoMs: 1 }, error)),
    [spawnFrame(hosted, { parent, recreated: id % 2 === 0 })],
    [frame('signal', { token: hosted, signal, delayMs: 0, path: '/user' }, error)],
    [frame(report, { token: proxy, restarts: 0 }, error)],
    [frame(id % 2 === 0 ? 'register' : 'deregister', { service: 'key' }, new RefToken(parent))],
    [frame('event', { topic: 'topic' }, values)],
    [id % 2 === 0 ? frame('watch', { token: pool }) : frame('ended', { token: parent }, error)],
  ];
}

const HOOKS = ['preStart', 'postStop', 'onTerminated', 'onReceiveTimeout', 'secret', 'constructor', '__proto__'];
const ODD_VALUES = [undefined, null, true, -1, 0.5, 4, 5, 2 ** 53, Number.NaN, Infinity, 1n, '', '/', [], {}, ...HOOKS];

const KIND_COUNT = 22;

function mutateBytes(random, original) {
  const bytes = Buffer.from(original);
  const at = random(bytes.length);
  const how = random(4);
  if (how === 0) bytes[at] ^= 1 << random(8);
  // MessagePack's markers for containers, binary data, extensions and numbers.
  if (how === 1) bytes[at] = 0x80 + random(0x60);
  if (how === 2) bytes.fill(255, at, Math.min(bytes.length, at + 5));
  return how === 3 ? Buffer.concat([bytes.subarray(0, at), bytes.subarray(random(bytes.length))]) : bytes;
}

/** Replaces one item of the list, or of a list within it. */
function mutateField(random, list) {
  const at = random(list.length + 1);
  if (Array.isArray(list[at]) && random(3) > 0) mutateField(random, list[at]);
  else list[at] = ODD_VALUES[random(ODD_VALUES.length)];
}

/** Packs the frames with damage to one frame's payload, its fields or its kind, or to the bytes of the whole body. */
function mutatedBody(random, frames) {
  const at = random(frames.length);
  const how = random(8);
  const { payload } = frames[at];
  if (how < 3 && payload?.bytes !== undefined) payload.bytes = mutateBytes(random, payload.bytes);
  const nodes = frames.map(nodeOf);
  if (how >= 3 && how < 6) mutateField(random, nodes[at]);
  if (how === 6) nodes[at][0] = random(KIND_COUNT);
  return how === 7 ? mutateBytes(random, pack(nodes)) : pack(nodes);
}

test.each(SEEDS)('a member goes on working under mutated frames, and leaves nothing behind: seed %i', async (seed) => {
  const member = await startMember();
  const { system, runtime, gateway } = member;
  const random = randomFrom(seed);
  const onMain = { dispatcher: 'main' };
  const [own, pool] = [system.spawn(Listed, onMain), system.pool(Listed, { ...onMain, size: 2 })];
  const [unlisted, bystander] = [system.spawn(Unlisted, onMain), system.spawn(Listed, onMain)];
  const load = vi.spyOn(runtime.loader, 'load');
  const tokens = { own: member.tokenOf(own), pool: member.tokenOf(pool) };
  let child;

  for (let id = 1; id <= ROUNDS; id++) {
    if (id % 50 === 1) {
      child = system.spawn(Listed, { member: 'peer' });
      tokens.proxy = member.tokenOf(child);
      child.ask.echo(id).catch(() => {});
    }
    const choices = exchanges(tokens, id);
    const exchange = choices[random(choices.length)];
    // Some stay whole, so that the rest meet children, streams and open asks.
    if (random(2) === 0) member.send(...exchange);
    else member.sendBody(mutatedBody(random, exchange));
    if (id % 10 === 0) expect((await member.ask(member.tokenOf(bystander), 'echo', id)).values).toEqual([id]);
  }

  expect(gateway.malformedCount).toBeGreaterThan(ROUNDS / 10);
  expect(forbiddenCalls).toEqual([]);
  expect(new Set(load.mock.calls.flat())).toEqual(new Set([runtime.loader.classKey(Listed)]));
  expect(Object.keys(Object.prototype)).toEqual([]);
  await system.ready(unlisted);
  gateway.close();
  await Promise.all([own, pool, unlisted, bystander].map((ref) => system.stop(ref)));
  await expect
    .poll(() => runtime.tableSizes(), { timeout: 30_000 })
    .toMatchObject({ asks: 0, openAsks: 0, routers: 0 });
});
