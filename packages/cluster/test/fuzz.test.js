import { Rejection } from '@corecast/core';
import { expect, test, vi } from 'vitest';
import * as frames from '../src/transport/frames.js';
import { Coin, forbiddenCalls, Listed, Unlisted } from './fixtures/actors.js';
import { frame, peerToken, RefToken, rawFrame, startMember } from './fixtures/scripted-peer.js';

const { TARGET, TERMS, MESSAGE, RESOLVE, REJECT, ITEM, CREDIT, CANCEL, PAYLOAD, NOTICE } = frames;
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

/** Valid exchanges, each a list of frames as `[kind, askId, ...values]`. */
function exchanges({ own, pool, proxy }, id) {
  const [hosted, parent] = [peerToken(`guest${id % 7}`, id % 7), peerToken('parent', 8)];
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
  const call = (token, method, ...args) => [
    [TARGET, 0, token, method],
    [MESSAGE, id, ...args],
  ];
  const notice = (payload, ...fields) => [
    [PAYLOAD, 0, payload],
    [NOTICE, 0, ...fields],
  ];
  return [
    call(own, 'echo', values),
    call(pool, 'echo', leaves),
    call(hosted, 'echo', values[id % 6], leaves[id % 6]),
    call(`/user/entities/listed/${id % 5}`, id % 2 === 0 ? 'echo' : id % 4, 'name'),
    call(hosted, id % 4, 'name'),
    call(proxy, 'echo', 1),
    [[TERMS, 0, 1, 500, true, 0, 'key', 2, '/user/a', 'c', 't'], ...call(pool, 'echo', 1)],
    [[TERMS, 0, 0, Infinity, false, 1], ...call(own, 'count'), [CREDIT, id, 1], [CANCEL, id]],
    [RESOLVE, REJECT, ITEM].map((kind) => [kind, id % 50, error]),
    notice(undefined, 'spawn', hosted, parent, 'listed', 'main', '', id % 2 === 0),
    notice(error, 'signal', hosted, ['restart', 'resume', 'escalated', 'hold', 'bar', 'stop'][id % 6], '/user', 0),
    notice(error, ['spawned', 'failed', 'leaving', 'spawned', 'refused', 'terminated'][id % 6], proxy, 0),
    notice(new RefToken(parent), id % 2 === 0 ? 'register' : 'deregister', 'key'),
    notice(values, 'event', 'topic'),
    notice(error, id % 2 === 0 ? 'watch' : 'ended', id % 2 === 0 ? pool : parent),
  ];
}

const HOOKS = ['preStart', 'postStop', 'onTerminated', 'onReceiveTimeout', 'secret', 'constructor', '__proto__'];
const ODD_VALUES = [undefined, null, true, -1, 0.5, 4, 5, 2 ** 53, Number.NaN, Infinity, 1n, '', '/', [], {}, ...HOOKS];

function mutate(random, [kind, askId, ...values]) {
  const how = random(8);
  if (how < 2) values[random(values.length + 1)] = ODD_VALUES[random(ODD_VALUES.length)];
  if (how === 2) return frame(random(12), random(2) * askId, ...values);
  const bytes = frame(kind, askId, ...values);
  const body = bytes.subarray(frames.HEAD_BYTES);
  const at = random(body.length);
  if (how === 3) body[at] ^= 1 << random(8);
  if (how === 4) body[at] = random(30) | (random(2) << 7);
  if (how === 5) body.fill(255, at, Math.min(body.length, at + 5));
  if (how === 6)
    return rawFrame(kind, askId, Buffer.concat([body.subarray(0, at), body.subarray(random(body.length))]));
  if (how === 7) bytes[random(frames.HEAD_BYTES)] = random(256);
  return bytes;
}

test.each(SEEDS)('a member goes on working under mutated frames, and leaves nothing behind: seed %i', async (seed) => {
  const member = await startMember();
  const { system, stage, gateway } = member;
  const random = randomFrom(seed);
  const onMain = { dispatcher: 'main' };
  const [own, pool] = [system.spawn(Listed, onMain), system.pool(Listed, { ...onMain, size: 2 })];
  const [unlisted, bystander] = [system.spawn(Unlisted, onMain), system.spawn(Listed, onMain)];
  const load = vi.spyOn(stage.catalog, 'load');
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
    const victim = random(exchange.length + 1);
    member.send(...exchange.map((each, index) => (index === victim ? mutate(random, each) : frame(...each))));
    if (id % 10 === 0) expect((await member.ask(member.tokenOf(bystander), 'echo', id)).values).toEqual([id]);
  }

  expect(gateway.malformedCount).toBeGreaterThan(ROUNDS / 10);
  expect(forbiddenCalls).toEqual([]);
  expect(new Set(load.mock.calls.flat())).toEqual(new Set([stage.catalog.classKey(Listed)]));
  expect(Object.keys(Object.prototype)).toEqual([]);
  await system.ready(unlisted);
  gateway.close();
  await Promise.all([own, pool, unlisted, bystander].map((ref) => system.stop(ref)));
  await expect.poll(() => stage.census(), { timeout: 30_000 }).toMatchObject({ asks: 0, openAsks: 0, routers: 0 });
});
