import { expect, test } from 'vitest';
import { inbox, listen, rejectionOf } from '../../fixtures/system.js';
import { cuttableProxy, newCluster, sendRefTo, sharedNats } from './fixtures/cluster.js';
import { gate, members, rejoin, said, TYPES } from './fixtures/members.js';
import { Scripted, Supervisor } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const ON_B = { member: 'b' };

/** A parent `p` on a, with a child `c` on b that has started. */
async function family([a, b, join], options = {}, logOn = a) {
  const log = inbox(logOn.system);
  const own = logOn === a ? { log: log.ref } : {};
  const parent = a.system.spawn(Supervisor, { name: 'p', args: [{ ...own, name: 'p', ...options }] });
  const child = await parent.ask.spawnChild('c', ON_B);
  await child.ask.note('old');
  return { a, b, join, log, parent, child };
}

async function withProxy(cut) {
  const [join, line] = [newCluster(nats, TYPES, 'corecast.cluster.lease = 3s'), await cuttableProxy(nats)];
  const start = (name) => join(name, name === cut ? { config: line.config } : {});
  return [[await start('a'), await start('b')], line];
}

test.each(['restart', 'resume'])(
  'on %s, a child whose member has left is built when one of that name joins',
  async (directive) => {
    const { b, join, log, child, a } = await family(await members(nats, 'ab'), { directive });
    await b.system.terminate();
    await said(log, 'p decides on MemberLostError');
    child.tell.note('waited');
    const [ready, notes] = [a.system.ready(child), child.ask.notes()];
    await join('b');
    await ready;
    expect(await notes).toEqual(['waited']);
    await said(log, 'c restarts after MemberLostError');
    expect(log.items).toContain('c stops');
  },
);

test('mail that is sent while the member leaves waits for the decision', async () => {
  const { a, b, log, child } = await family(await members(nats, 'ab'));
  const [local, held] = [await sendRefTo(child, a, b), gate(b.system)];
  local.tell.hold(held.ref);
  await held.reached();
  const refused = rejectionOf(local.ask.where());
  const left = b.cluster.leave();
  await refused;
  // This follows the news that the child is being stopped.
  await sendRefTo(held.ref, b, a);
  const notes = child.ask.notes();
  held.open();
  await left;
  await said(log, 'p decides on MemberLostError');
  await rejoin(b);
  expect(await notes).toEqual([]);
});

test('a child whose member is away can be stopped, or drained if no mail waits', async () => {
  const { a, b, log, parent, child } = await family(await members(nats, 'ab'));
  const sibling = await parent.ask.spawnChild('d', ON_B);
  await sibling.ask.where();
  await b.cluster.leave();
  await log.find(() => log.items.filter((line) => line === 'p decides on MemberLostError').length === 2);
  const waiting = rejectionOf(child.ask.where());
  await Promise.all([a.system.stop(child), a.system.stop(sibling, { drain: true })]);
  expect(await waiting).toMatchObject({ code: 'ACTOR_STOPPED', cause: { code: 'MEMBER_LOST' } });
});

test('a parent that escalates the loss is not left awaiting ready', async () => {
  const { a, b, log, parent, child } = await family(await members(nats, 'ab'), { directive: 'escalate' });
  const door = gate(a.system);
  const outcome = parent.ask.readyAfter(child, door.ref);
  await door.reached();
  await b.cluster.leave();
  await said(log, 'p decides on MemberLostError');
  door.open();
  expect(await outcome).toBe('ActorInitError');
  await said(log, 'p restarts after MemberLostError');
});

test('a child is lost with its member, and built anew when that is back', async () => {
  const [both, line] = await withProxy('b');
  const { a, b, log, parent, child } = await family(both);
  const [door, doomed] = [gate(a.system), await parent.ask.spawnChild('d', ON_B)];
  await doomed.ask.where();
  const open = rejectionOf(child.ask.holdDetached(door.ref));
  await door.reached();
  line.cut();
  await a.system.stop(doomed);
  expect(await open).toMatchObject({ code: 'MEMBER_LOST' });
  await said(log, 'p decides on MemberLostError');
  const notes = child.ask.notes();
  line.restore();
  expect(await notes).toEqual([]);
  await expect(child.ask.fail()).rejects.toThrow(RangeError);
  expect(await child.ask.where()).toBe('b');
  const living = async () =>
    (await b.system.stats()).classes.find(({ className }) => className === 'Supervisor').actors;
  await expect.poll(living, { timeout: 30_000 }).toBe(1);
});

test("a child stops when its parent's member is lost, and is built anew when that is back", async () => {
  const [both, line] = await withProxy('a');
  const { a, b, log, child } = await family(both, {}, both[1]);
  await b.system
    .spawn(Supervisor, { args: [{ log: log.ref, name: 'w' }] })
    .ask.viaContext('watch', await sendRefTo(child, a, b));
  const ousted = listen(a.system, 'failure');
  line.cut();
  await said(log, 'w hears of an end: MemberLostError');
  line.restore();
  expect((await ousted.find()).error.code).toBe('MEMBER_LOST');
  expect(await child.ask.notes()).toEqual([]);
});

test('children on other members end without a failure when their parent leaves', async () => {
  const [a, b] = await members(nats, 'ab', 'corecast.actor.guardian-supervisor-strategy = escalate');
  const [failures, log] = [listen(a.system, 'failure'), inbox(b.system)];
  const child = a.system.spawn(Scripted, ON_B);
  await a.system.ready(child);
  await b.system
    .spawn(Supervisor, { args: [{ log: log.ref, name: 'w' }] })
    .ask.viaContext('watch', await sendRefTo(child, a, b));
  await a.system.terminate();
  await a.system.whenTerminated;
  expect(failures.items).toEqual([]);
  await log.find((line) => line.startsWith('w hears of an end'));
});

test('a spawn after leaving fails to start', async () => {
  const [a] = await members(nats, 'ab');
  await a.cluster.leave();
  await expect(a.system.ready(a.system.spawn(Scripted, ON_B))).rejects.toThrow(/this member has left the cluster/);
});
