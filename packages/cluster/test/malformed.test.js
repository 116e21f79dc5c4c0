import { expect, test, vi } from 'vitest';
import * as frames from '../src/transport/frames.js';
import { forbiddenCalls, Listed, Unlisted } from './fixtures/actors.js';
import { batch, frame, OWN_ID, peerToken, RefToken, rawFrame, startMember } from './fixtures/scripted-peer.js';

const { TARGET, TERMS, MESSAGE, CREDIT, PAYLOAD, NOTICE, RESOLVE, REJECT } = frames;
const values = (hex) => Buffer.from(`00000000${hex.replaceAll(' ', '')}`, 'hex');

async function withEcho(config) {
  const member = await startMember(config);
  const calls = [];
  const token = member.tokenOf(member.system.expose({ echo: (value) => calls.push(value) && value }));
  return { ...member, token, calls };
}

async function expectOnlyCounted({ gateway, ask, token, calls }, count = 1) {
  expect(gateway.malformedCount).toBe(count);
  expect(await ask(token, 'echo', 'alive')).toMatchObject({ kind: RESOLVE, values: ['alive'] });
  expect(calls).toEqual(['alive']);
}

test.each([
  ['nothing', Buffer.alloc(0)],
  ['text', Buffer.from('hello')],
  ['a later version', batch({}).fill(2, 1, 2)],
  ['an earlier version', batch({}).fill(0, 1, 2)],
  ['unknown flags', batch({}).fill(2, 2, 3)],
  ['half a head', batch({}).subarray(0, 20)],
  ['a number that is none', batch({ number: Number.NaN })],
  ['a confirmation of what was never sent', batch({ confirms: 99 })],
])('%s in place of a batch is dropped and counted', async (_, bytes) => {
  const member = await withEcho();
  member.gateway.receive(OWN_ID, bytes);
  await expectOnlyCounted(member);
});

test('a batch from a view that never comes is counted after a lease', async () => {
  const member = await withEcho();
  const { clock } = member.stage;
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
  ['no values', Buffer.alloc(0)],
  ['a string that runs into the next frame', values('01 0820')],
  ['four thousand million elements', values('01 10 ffffffffff')],
  ['four thousand million bytes', values('01 16 ffffffffff')],
  ['bytes after its values', values('01 00 00')],
  ['an unknown tag', values('01 55')],
  ['an attachment', values('01 1800')],
  ['a reference to nothing', values('01 0a05000000')],
  ["another message's shape", values('01 0d00')],
  ['keys that are no list', values(`01 0c00000000 02 ${Buffer.from('{"length":0}    ').toString('hex')}`)],
  ['a class that it does not name', values('01 1a0000')],
  ['endless nesting', values(`01 ${'1001'.repeat(100_000)} 00`)],
  ['more arguments than a call can take', values(`ff00000200 ${'00'.repeat(0x20000)}`)],
  ['an ill-formed ref', frame(MESSAGE, 0, new RefToken('/user/a')).subarray(frames.HEAD_BYTES)],
])('a message with %s is dropped and counted, and rejects its ask', async (_, body) => {
  const member = await withEcho();
  member.send(
    frame(TARGET, 0, member.token, 'echo'),
    rawFrame(MESSAGE, 1, body),
    frame(TARGET, 0, member.token, 'echo'),
  );
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({
    kind: REJECT,
    values: [{ code: 'SERIALIZATION' }],
  });
  await expectOnlyCounted(member);
});

test.each([
  ['a frame that is cut short', () => [frame(MESSAGE, 0, 1).subarray(0, 12)]],
  ['a frame of an unknown kind', () => [frame(77, 0)]],
  ['a message before any recipient', () => [frame(MESSAGE, 0, 1)]],
  ['a credit of nothing', () => [frame(CREDIT, 1, -1)]],
  ['an unknown notice', () => [frame(NOTICE, 0, 'constructor', 'x')]],
  ['a notice that lacks a field', () => [frame(NOTICE, 0, 'failed', 'x')]],
  ["an event on one of corecast's topics", () => [frame(PAYLOAD, 0, {}), frame(NOTICE, 0, 'event', 'memberLost')]],
  ['a registration of no ref', () => [frame(PAYLOAD, 0, {}), frame(NOTICE, 0, 'register', 'key')]],
  ["a child of another member's", (token) => [frame(NOTICE, 0, 'spawn', token, token, 'listed', '', '', false)]],
  [
    'a tell that awaits',
    (token) => [frame(TARGET, 0, token, 'echo'), frame(TERMS, 0, 0, 9, true, 0), frame(MESSAGE, 0)],
  ],
])('%s is dropped and counted', async (_, make) => {
  const member = await withEcho();
  member.send(...make(member.token));
  await expectOnlyCounted(member);
});

test.each([
  ['terms', () => frame(TERMS, 0, 'first')],
  ['a recipient', () => frame(TARGET, 0, 7, 'echo')],
  ['a method', (token) => frame(TARGET, 0, token, 4)],
])('after ill-formed %s, the message is dropped too', async (_, make) => {
  const member = await withEcho();
  member.send(frame(TARGET, 0, member.token, 'echo'), make(member.token), frame(MESSAGE, 0, 'wrong'));
  await expectOnlyCounted(member, 2);
});

test('an actor whose ref was never sent cannot be reached by guessing, or through its parent', async () => {
  const member = await withEcho();
  const unlisted = member.system.spawn(Unlisted, { name: 'unlisted', dispatcher: 'main' });
  member.system.spawn(Listed, { member: 'peer' });
  const [, , guardian] = (await member.notice('spawn')).values;
  const guesses = [
    member.token.replace(/:\d+(?=:[^:]+$)/, `:${unlisted.address.serial}`),
    '/system/entities/journal/1',
  ];
  for (const guess of guesses) member.send(frame(TARGET, 0, guess, 'echo'), frame(NOTICE, 0, 'stop', guess));
  member.send(frame(TARGET, 0, guardian, 2), frame(MESSAGE, 1, 'unlisted'));
  await expectOnlyCounted(member, 5);
  await member.system.ready(unlisted);
  expect(forbiddenCalls).toEqual([]);
});

test('a class is never loaded by a key from the network', async () => {
  const member = await withEcho();
  const load = vi.spyOn(member.stage.catalog, 'load');
  const key = member.stage.catalog.classKey(Unlisted);
  const instance = new (Object.assign(class {}, { key }))();
  expect(await member.ask(member.token, 'echo', instance)).toMatchObject({ kind: REJECT });
  member.send(frame(NOTICE, 0, 'spawn', peerToken('child'), peerToken('parent', 8), key, 'main', '', false));
  await member.notice('refused');
  expect([load.mock.calls, member.calls]).toEqual([[], []]);
});

test('a few bytes do not make a large allocation', async () => {
  const member = await withEcho();
  const kept = [];
  const collector = member.tokenOf(member.system.expose({ keep: (value) => void kept.push(value) }));
  const before = process.memoryUsage().heapUsed;
  // Eight arrays of thirty million holes, and a hundred thousand classes that nothing uses.
  member.send(
    frame(TARGET, 0, collector, 'keep'),
    rawFrame(MESSAGE, 0, values(`01 1008 ${'11ff80c3c90100'.repeat(8)}`)),
  );
  member.send(rawFrame(MESSAGE, 1, Buffer.from(`0500000000ffa0860100${'0800'.repeat(100_000)}`, 'hex')));
  expect(await member.nextFrame(({ askId }) => askId === 1)).toMatchObject({ kind: RESOLVE });
  expect(kept[0].map(({ length }) => length)).toEqual(new Array(8).fill(30_000_000));
  expect(process.memoryUsage().heapUsed - before).toBeLessThan(100e6);
});
