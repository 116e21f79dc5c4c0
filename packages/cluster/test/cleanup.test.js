import { serviceKey } from '@corecast/core';
import { expect, test } from 'vitest';
import { Listed } from './fixtures/actors.js';
import { frame, message, peerToken, RefToken, spawnFrame, startMember, withHeaders } from './fixtures/scripted-peer.js';

const ON_MAIN = { dispatcher: 'main' };

/** Opens one of everything between the member and its peer. */
async function openEverything(member) {
  const { system, send } = member;
  const [pool, child] = [system.pool(Listed, ON_MAIN), system.spawn(Listed, { member: 'peer' })];
  const { token: proxy } = await member.next('spawn');
  const [hosted, theirs] = [peerToken('hosted'), peerToken('theirs', 8)];
  send(frame('spawned', { token: proxy }), frame('watch', { token: member.tokenOf(pool) }));
  send(spawnFrame(hosted, { parent: theirs }), withHeaders(message(hosted, 'count', 1), { window: 1 }));
  await member.next('item');
  send(frame('register', { service: 'key' }, new RefToken(theirs)));
  await member.next('watch');
  const asked = child.ask.echo(1).catch(() => {});
  const { askId } = await member.next('message');
  return { pool, child, proxy, hosted, theirs, asked, askId };
}

const ENDINGS = {
  async 'in good order'({ system, send, next }, { child, proxy, hosted, theirs, askId }) {
    send(frame('result', { askId }, 1), frame('cancel', { askId: 1 }), frame('ended', { token: theirs }));
    send(frame('signal', { token: hosted, signal: 'stop' }));
    await next('terminated');
    const stopped = system.stop(child);
    send(frame('terminated', { token: proxy }));
    await stopped;
  },
  async 'with the loss of the other member'({ system, losePeer }, { child }) {
    losePeer();
    await system.stop(child);
  },
  'with the leaving of this one': ({ gateway }) => gateway.close(),
};

test.each(Object.entries(ENDINGS))('nothing is left of what ends %s', async (_, end) => {
  const member = await startMember();
  const { system, runtime, gateway } = member;
  const { session } = gateway;
  const [other] = session.associations.values();
  const { topics, ...before } = { ...runtime.tableSizes(), mailboxBytes: 0 };
  const open = await openEverything(member);
  const haveSettled = other.trackOpenAsks();
  expect(haveSettled()).toBe(false);
  await end(member, open);
  await Promise.all([open.asked, system.stop(open.pool)]);
  await expect.poll(() => runtime.tableSizes(), { timeout: 30_000 }).toMatchObject(before);
  expect(haveSettled()).toBe(true);
  expect([gateway.remoteChildren.byToken.size, gateway.malformedCount]).toEqual([0, 0]);
  expect(await system.receptionist.find(serviceKey('key'))).toEqual([]);
});

test("a pool that has been sent is not watched past the member's leaving", async () => {
  const { system, runtime, gateway, tokenOf } = await startMember();
  const pool = system.pool(Listed, ON_MAIN);
  const { watches } = runtime.tableSizes();
  tokenOf(pool);
  gateway.close();
  expect(runtime.tableSizes().watches).toBe(watches);
});

test('leaving drains the children on other members', async () => {
  const member = await startMember();
  member.system.spawn(Listed, { member: 'peer' }).tell.echo('last');
  const { token: proxy } = await member.next('spawn');
  const drained = member.gateway.remoteChildren.drain();
  member.send(frame('spawned', { token: proxy }));
  const messages = [await member.next('message'), await member.next('message')];
  expect(messages.map(({ method }) => method)).toEqual(['echo', 1]);
  member.send(frame('terminated', { token: proxy }));
  await drained;
});

test("a child is built anew only once the one that lost its parent's member has stopped", async () => {
  const member = await startMember();
  const tokens = [peerToken('child', 1), peerToken('child', 2)];
  const spawnAt = (token) => spawnFrame(token, { recreated: true });
  const echo = member.tokenOf(member.system.expose({ echo() {} }));
  const release = await new Promise((onReached) => {
    const gate = member.tokenOf(member.system.expose({ pass: () => new Promise(onReached) }));
    member.send(spawnAt(tokens[0]), message(tokens[0], 'pass', 0, new RefToken(gate)));
  });
  member.losePeer();
  member.regainPeer();
  member.received.length = 0;
  member.send(spawnAt(tokens[1]), frame('signal', { token: tokens[1], signal: 'stop' }));
  member.send(message(echo, 'echo', 1));
  expect((await member.nextFrame(() => true)).kind).toBe('result');
  release();
  for (const name of ['spawned', 'terminated']) expect((await member.next(name)).token).toBe(tokens[1]);
});
