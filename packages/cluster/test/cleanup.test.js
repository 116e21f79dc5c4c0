import { serviceKey } from '@corecast/core';
import { expect, test } from 'vitest';
import * as frames from '../src/transport/frames.js';
import { Listed } from './fixtures/actors.js';
import { frame, peerToken, RefToken, startMember } from './fixtures/scripted-peer.js';

const { TARGET, TERMS, MESSAGE, RESOLVE, CANCEL, PAYLOAD, NOTICE } = frames;
const ON_MAIN = { dispatcher: 'main' };

/** Opens one of everything between the member and its peer. */
async function openEverything(member) {
  const { system, send } = member;
  const [pool, child] = [system.pool(Listed, ON_MAIN), system.spawn(Listed, { member: 'peer' })];
  const [, proxy] = (await member.notice('spawn')).values;
  const [hosted, theirs] = [peerToken('guest'), peerToken('theirs', 8)];
  send(frame(NOTICE, 0, 'spawned', proxy), frame(NOTICE, 0, 'watch', member.tokenOf(pool)));
  send(frame(PAYLOAD, 0, undefined), frame(NOTICE, 0, 'spawn', hosted, theirs, 'listed', 'main', '', false));
  send(frame(TARGET, 0, hosted, 'count'), frame(TERMS, 0, 0, Infinity, false, 1), frame(MESSAGE, 1));
  await member.nextFrame(({ kind }) => kind === frames.ITEM);
  send(frame(PAYLOAD, 0, new RefToken(theirs)), frame(NOTICE, 0, 'register', 'key'));
  await member.notice('watch');
  const asked = child.ask.echo(1).catch(() => {});
  const { askId } = await member.nextFrame(({ kind }) => kind === MESSAGE);
  return { pool, child, proxy, hosted, theirs, asked, askId };
}

const ENDINGS = {
  async 'in good order'({ system, send, notice }, { child, proxy, hosted, theirs, askId }) {
    send(frame(RESOLVE, askId, 1), frame(CANCEL, 1), frame(NOTICE, 0, 'ended', theirs));
    send(frame(NOTICE, 0, 'signal', hosted, 'stop', '', 0));
    await notice('terminated');
    const stopped = system.stop(child);
    send(frame(NOTICE, 0, 'terminated', proxy));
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
  const { system, stage, gateway } = member;
  const { session } = gateway;
  const [other] = session.associations.values();
  const { topics, ...before } = { ...stage.census(), mailboxBytes: 0 };
  const open = await openEverything(member);
  await end(member, open);
  await Promise.all([open.asked, system.stop(open.pool)]);
  await expect.poll(() => stage.census(), { timeout: 30_000 }).toMatchObject(before);
  expect(other.openAsks.filter(({ awaited }) => awaited)).toEqual([]);
  expect([gateway.remoteChildren.byToken.size, gateway.malformedCount]).toEqual([0, 0]);
  expect(await system.receptionist.find(serviceKey('key'))).toEqual([]);
});

test("a pool that has been sent is not watched past the member's leaving", async () => {
  const { system, stage, gateway, tokenOf } = await startMember();
  const pool = system.pool(Listed, ON_MAIN);
  const { watches } = stage.census();
  tokenOf(pool);
  gateway.close();
  expect(stage.census().watches).toBe(watches);
});

test('leaving drains the children on other members', async () => {
  const member = await startMember();
  member.system.spawn(Listed, { member: 'peer' }).tell.echo('last');
  const [, proxy] = (await member.notice('spawn')).values;
  const drained = member.gateway.remoteChildren.drain();
  member.send(frame(NOTICE, 0, 'spawned', proxy));
  const targets = [
    await member.nextFrame(({ kind }) => kind === TARGET),
    await member.nextFrame(({ kind }) => kind === TARGET),
  ];
  expect(targets.map(({ values }) => values[1])).toEqual(['echo', 1]);
  member.send(frame(NOTICE, 0, 'terminated', proxy));
  await drained;
});

test("a child is built anew only once the one that lost its parent's member has stopped", async () => {
  const member = await startMember();
  const [spawn, tokens] = [
    ['listed', 'main', '', true],
    [peerToken('child', 1), peerToken('child', 2)],
  ];
  const spawnAt = (token) => [
    frame(PAYLOAD, 0, undefined),
    frame(NOTICE, 0, 'spawn', token, peerToken('parent'), ...spawn),
  ];
  const echo = member.tokenOf(member.system.expose({ echo() {} }));
  const release = await new Promise((onReached) => {
    const gate = member.tokenOf(member.system.expose({ pass: () => new Promise(onReached) }));
    member.send(...spawnAt(tokens[0]), frame(TARGET, 0, tokens[0], 'pass'), frame(MESSAGE, 0, new RefToken(gate)));
  });
  member.losePeer();
  member.regainPeer();
  member.received.length = 0;
  member.send(...spawnAt(tokens[1]), frame(NOTICE, 0, 'signal', tokens[1], 'stop', '', 0));
  member.send(frame(TARGET, 0, echo, 'echo'), frame(MESSAGE, 1));
  expect((await member.nextFrame(() => true)).kind).toBe(RESOLVE);
  release();
  for (const name of ['spawned', 'terminated']) expect((await member.notice(name)).values[1]).toBe(tokens[1]);
});
