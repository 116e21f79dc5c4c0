import { serviceKey } from '@corecast/core';
import { expect, test } from 'vitest';
import * as frames from '../src/transport/frames.js';
import { Visitor } from './wire-actors.js';
import { frame, peerStem, Stem, startMember } from './wire-fixture.js';

const { TARGET, TERMS, MESSAGE, RESOLVE, CANCEL, PAYLOAD, NOTICE } = frames;
const ON_MAIN = { dispatcher: 'main' };

/** Opens one of everything between the member and its neighbour. */
async function entangle(member) {
  const { system, send } = member;
  const [pool, child] = [system.pool(Visitor, ON_MAIN), system.spawn(Visitor, { member: 'peer' })];
  const [, deputy] = (await member.notice('spawn')).values;
  const [guest, theirs] = [peerStem('guest'), peerStem('theirs', 8)];
  send(frame(NOTICE, 0, 'spawned', deputy), frame(NOTICE, 0, 'watch', member.stemOf(pool)));
  send(frame(PAYLOAD, 0, undefined), frame(NOTICE, 0, 'spawn', guest, theirs, 'visitor', 'main', '', false));
  send(frame(TARGET, 0, guest, 'count'), frame(TERMS, 0, 0, Infinity, false, 1), frame(MESSAGE, 1));
  await member.hear(({ kind }) => kind === frames.ITEM);
  send(frame(PAYLOAD, 0, new Stem(theirs)), frame(NOTICE, 0, 'register', 'key'));
  await member.notice('watch');
  const asked = child.ask.echo(1).catch(() => {});
  const { askId } = await member.hear(({ kind }) => kind === MESSAGE);
  return { pool, child, deputy, guest, theirs, asked, askId };
}

const ENDINGS = {
  async 'in good order'({ system, send, notice }, { child, deputy, guest, theirs, askId }) {
    send(frame(RESOLVE, askId, 1), frame(CANCEL, 1), frame(NOTICE, 0, 'ended', theirs));
    send(frame(NOTICE, 0, 'signal', guest, 'stop', '', 0));
    await notice('terminated');
    const stopped = system.stop(child);
    send(frame(NOTICE, 0, 'terminated', deputy));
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
  const { tenure } = gateway;
  const [other] = tenure.others.values();
  const { topics, ...before } = { ...stage.census(), mailboxBytes: 0 };
  const open = await entangle(member);
  await end(member, open);
  await Promise.all([open.asked, system.stop(open.pool)]);
  await expect.poll(() => stage.census(), { timeout: 30_000 }).toMatchObject(before);
  expect(other.openAsks.filter(({ awaited }) => awaited)).toEqual([]);
  expect([tenure.deputies.size, gateway.malformedCount]).toEqual([0, 0]);
  expect(await system.receptionist.find(serviceKey('key'))).toEqual([]);
});

test("a pool that has been sent is not watched past the member's leaving", async () => {
  const { system, stage, gateway, stemOf } = await startMember();
  const pool = system.pool(Visitor, ON_MAIN);
  const { watches } = stage.census();
  stemOf(pool);
  gateway.close();
  expect(stage.census().watches).toBe(watches);
});

test('a recall drains the children on other members', async () => {
  const member = await startMember();
  member.system.spawn(Visitor, { member: 'peer' }).tell.echo('last');
  const [, deputy] = (await member.notice('spawn')).values;
  const recalled = member.gateway.recallChildren();
  member.send(frame(NOTICE, 0, 'spawned', deputy));
  const targets = [await member.hear(({ kind }) => kind === TARGET), await member.hear(({ kind }) => kind === TARGET)];
  expect(targets.map(({ values }) => values[1])).toEqual(['echo', 1]);
  member.send(frame(NOTICE, 0, 'terminated', deputy));
  await recalled;
});

test("a child is built anew only once the one that lost its parent's member has stopped", async () => {
  const member = await startMember();
  const [spawn, stems] = [
    ['visitor', 'main', '', true],
    [peerStem('child', 1), peerStem('child', 2)],
  ];
  const spawnAt = (stem) => [
    frame(PAYLOAD, 0, undefined),
    frame(NOTICE, 0, 'spawn', stem, peerStem('parent'), ...spawn),
  ];
  const echo = member.stemOf(member.system.expose({ echo() {} }));
  const release = await new Promise((rung) => {
    const bell = member.stemOf(member.system.expose({ ring: () => new Promise(rung) }));
    member.send(...spawnAt(stems[0]), frame(TARGET, 0, stems[0], 'ring'), frame(MESSAGE, 0, new Stem(bell)));
  });
  member.losePeer();
  member.regainPeer();
  member.heard.length = 0;
  member.send(...spawnAt(stems[1]), frame(NOTICE, 0, 'signal', stems[1], 'stop', '', 0));
  member.send(frame(TARGET, 0, echo, 'echo'), frame(MESSAGE, 1));
  expect((await member.hear(() => true)).kind).toBe(RESOLVE);
  release();
  for (const name of ['spawned', 'terminated']) expect((await member.notice(name)).values[1]).toBe(stems[1]);
});
