import { ActorInitError, ActorStoppedError, ThreadLostError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { inbox, listen, ownSystem, rejectionOf } from '../../fixtures/system.js';
import { BasicSingleton } from './fixtures/basic-actors.js';
import { sendRefTo, sharedNats } from './fixtures/cluster.js';
import { entityOn, gate, members, said } from './fixtures/members.js';
import { InheritsTypeName, Scripted, Supervisor } from './fixtures/scripted-actors.js';

const nats = sharedNats();
const ON_B = { member: 'b' };

/** A parent `p` on a, and the log of its family. */
async function family(options = {}, { letters = 'ab', dispatcher = 'left', config } = {}) {
  const [a, b, c] = await members(nats, letters, config);
  const log = inbox(a.system);
  const parent = a.system.spawn(Supervisor, { name: 'p', dispatcher, args: [{ log: log.ref, name: 'p', ...options }] });
  const linesOf = (name) => log.items.filter((line) => line.startsWith(`${name} `)).map((line) => line.slice(2));
  return { a, b, c, log, parent, linesOf };
}

describe.each(['main', 'left'])('a parent on %s', (dispatcher) => {
  test.each([
    ['resume', ['kept'], ['starts']],
    ['restart', [], ['starts', 'stops', 'restarts after RangeError']],
    ['stop', 'ACTOR_STOPPED', ['starts', 'stops']],
    ['escalate', 'ACTOR_STOPPED', ['starts', 'stops']],
  ])('decides to %s, while later messages wait', async (directive, notes, lines) => {
    const { log, parent, linesOf } = await family({ directive }, { dispatcher });
    const child = await parent.ask.spawnChild('c', ON_B);
    child.tell.note('kept');
    child.tell.fail();
    expect(await child.ask.notes().catch(({ code }) => code)).toEqual(notes);
    await said(log, `c ${lines.at(-1)}`);
    await said(log, directive === 'escalate' ? 'p restarts after RangeError' : 'p decides on RangeError');
    expect(linesOf('c')).toEqual(lines);
  });

  test('learns from ready why a child did not start, and has its name back', async () => {
    const { parent } = await family({}, { dispatcher });
    for (const [placement, options, why] of [
      [{ member: 'nowhere' }, {}, /no member named "nowhere"/],
      [{ member: 'b', dispatcher: 'nowhere' }, {}, /dispatcher "nowhere"/],
      [{ member: 'b', mailbox: 'nowhere' }, {}, /mailbox "nowhere"/],
      [ON_B, { broken: true }, /Cannot start/],
    ]) {
      const { error, free } = await parent.ask.spawnChildAndWait('c', placement, options);
      expect(error).toBeInstanceOf(ActorInitError);
      expect([error.message, free]).toEqual([expect.stringMatching(why), true]);
    }
  });
});

test.each(['restart', 'escalate'])(
  'ready rejects if the parent decides to %s a child that did not start',
  async (directive) => {
    const [a] = await members(nats, 'ab');
    const args = [{ directive, backoff: { min: 600_000, max: 600_000 } }];
    for (const [name, placement, options] of [
      ['x', { member: 'nowhere' }],
      ['y', { member: 'b', dispatcher: 'nowhere' }],
      ['z', ON_B, { broken: true }],
    ]) {
      const parent = a.system.spawn(Supervisor, { args });
      expect((await parent.ask.spawnChildAndWait(name, placement, options)).error).toBeInstanceOf(ActorInitError);
    }
  },
);

test('a type that the member has not listed fails to start, and its mail says why', async () => {
  const [a] = await members(nats, 'ab');
  const error = await rejectionOf(a.system.spawn(BasicSingleton, ON_B).ask.where());
  expect(error).toBeInstanceOf(ActorStoppedError);
  expect(error.cause.message).toMatch(/"single" is not among the types/);
});

test('a refusal does not quote the config of the other member', async () => {
  const [a, b] = await members(nats, 'ab', 'app.password = hunter2');
  const error = await rejectionOf(
    a.system.ready(a.system.spawn(Scripted, { member: 'b', dispatcher: 'app.password' })),
  );
  expect(`${error.stack} ${error.cause.stack}`).not.toContain('hunter2');
  await b.logs.find(({ message }) => message.includes('app.password'));
});

test('spawn throws for what it can see is wrong', async () => {
  const [{ system }] = await members(nats, 'a');
  const remote = system.spawn(Scripted, { name: 'taken', member: 'b' });
  expect(() => system.spawn(Scripted, { name: 'taken', member: 'b' })).toThrow(/exists already/);
  expect(() => system.spawn(Scripted, { member: 7 })).toThrow(TypeError);
  expect(() => system.spawn(InheritsTypeName, ON_B)).toThrow(/InheritsTypeName inherits its typeName/);
  expect(() => system.spawn(Scripted, { member: 'b', near: remote })).toThrow(/also near an actor/);
  expect(() => system.spawn(Scripted, { near: remote })).toThrow(/may be on another member/);
  expect(() => system.pool(Scripted, ON_B)).toThrow(/member/);
  const { system: alone } = await ownSystem();
  expect(() => alone.spawn(Scripted, ON_B)).toThrow(/call Cluster.join first/);
});

test("a child on its spawner's own member is a plain one", async () => {
  const [{ system }] = await members(nats, 'a');
  const child = system.spawn(Scripted, { member: 'a' });
  expect(await child.ask.echo(new SharedArrayBuffer(8))).toBeInstanceOf(SharedArrayBuffer);
});

test.each([
  ['oneForOne', [['x'], [], ['z']]],
  ['allForOne', [[], [], []]],
  ['restForOne', [['x'], [], []]],
])('%s reaches children on every member', async (scope, notes) => {
  const { parent } = await family({ scope }, { letters: 'abc' });
  const children = [
    await parent.ask.spawnChild('x', {}),
    await parent.ask.spawnChild('y', ON_B),
    await parent.ask.spawnChild('z', { member: 'c' }),
  ];
  for (const child of children) await child.ask.note(child.path.at(-1));
  children[1].tell.fail();
  await children[1].ask.notes();
  await parent.ask.where();
  expect(await Promise.all(children.map((child) => child.ask.notes()))).toEqual(notes);
});

test('backoff keeps the mailbox, and maxRestarts stops the child', async () => {
  const { a, b, parent } = await family({ maxRestarts: 2, backoff: { min: 20, max: 40 } });
  const failures = [listen(a.system, 'failure'), listen(b.system, 'failure')];
  const child = await parent.ask.spawnChild('c', ON_B);
  const answers = [0, 1, 2].map((number) => {
    child.tell.fail();
    return child.ask.echo(number).catch(({ code, cause }) => [code, cause.name]);
  });
  expect(await Promise.all(answers)).toEqual([0, 1, ['ACTOR_STOPPED', 'RangeError']]);
  await failures[1].first(3);
  expect(failures.map(({ items }) => items.length)).toEqual([0, 3]);
});

test('a child is held while its parent waits for a decision', async () => {
  const {
    a,
    log,
    parent: grandparent,
  } = await family({ directive: 'escalate' }, { config: 'corecast.actor.guardian-supervisor-strategy = resume' });
  const parent = await grandparent.ask.spawnChild('m', {});
  const [child, bystander] = [await parent.ask.spawnChild('c', ON_B), a.system.spawn(Scripted, ON_B)];
  const door = gate(a.system);
  await child.ask.where();
  grandparent.tell.hold(door.ref);
  await door.reached();
  parent.tell.fail();
  await said(log, 'p decides on RangeError');
  // This passes the parent's thread, and so follows the hold.
  await a.system.resolve('/user/p/m/c');
  await child.push.add('goes on');
  await bystander.ask.where();
  expect(log.items).not.toContain('c goes on');
  door.open();
  await said(log, 'c goes on');
});

test('a family over three members stops from the bottom, and resolves by path', async () => {
  const { a, log, parent } = await family({}, { letters: 'abc' });
  const child = await parent.ask.spawnChild('c', ON_B);
  const grandchildren = [
    await child.ask.spawnChild('x', {}),
    await child.ask.spawnChild('y', { member: 'a' }),
    await child.ask.spawnChild('z', { member: 'c' }),
  ];
  expect(await Promise.all(grandchildren.map((each) => each.ask.where()))).toEqual(['b', 'a', 'c']);
  for (const each of grandchildren) {
    expect((await a.system.resolve(`/user/p/c/${each.path.at(-1)}`)).id).toBe(each.id);
    each.tell.fail();
    expect(await each.ask.send(await each.ask.parent(), 'ask', 'where')).toBe('b');
  }
  await log.first(14);
  await a.system.stop(parent);
  await said(log, 'p stops');
  const stops = (await log.first(19)).slice(14);
  expect(stops.sort()).toEqual(['c stops', 'p stops', 'x stops', 'y stops', 'z stops']);
  for (const each of [child, ...grandchildren]) await expect(each.ask.where()).rejects.toThrow(ActorStoppedError);
});

describe.each([
  ['a child', []],
  ['a grandchild on its member', [{}]],
  ['a grandchild back on the first member', [{ member: 'a' }]],
  ['a grandchild on a third member', [{ member: 'c' }]],
])('%s', (_, placements) => {
  async function line() {
    const { a, b, log, parent } = await family({}, { letters: 'abc', config: 'corecast.actor.stop-timeout = 10m' });
    let last = await parent.ask.spawnChild('c', ON_B);
    for (const placement of placements) last = await last.ask.spawnChild('g', placement);
    return { a, b, log, parent, last };
  }

  test('has its ask to a restarting ancestor rejected', async () => {
    const { a, log, parent, last } = await line();
    const door = gate(a.system);
    parent.tell.hold(door.ref);
    parent.tell.fail();
    const answer = last.ask.askAncestor(parent);
    await log.find((line) => line.endsWith('asks'));
    door.open();
    expect(await answer).toMatch(/waits for the asking actor to stop/);
    await said(log, 'p restarts after RangeError');
  });

  test('does not wait for an ancestor that it stops, but for its namesake on another member', async () => {
    const { a, b, log, parent, last } = await line();
    const namesake = await sendRefTo(b.system.spawn(Supervisor, { name: 'p' }), b, a);
    await last.ask.stopAncestor(namesake);
    expect(await b.system.resolve('/user/p')).toBeUndefined();
    expect(await last.ask.stopAncestor(parent)).toBe('resolved');
    await said(log, 'p stops');
  });
});

test('a child that asks its restarting parent after an await is refused too', async () => {
  const { a, parent } = await family({}, { config: 'corecast.actor.stop-timeout = 10m' });
  const [child, door] = [await parent.ask.spawnChild('c', ON_B), gate(a.system)];
  const answer = child.ask.askParentAfter(door.ref);
  await door.reached();
  parent.tell.fail();
  await expect
    .poll(
      () =>
        child
          .with({ timeout: 20 })
          .ask.where()
          .catch(({ code }) => code),
      { timeout: 30_000 },
    )
    .toBe('ACTOR_STOPPED');
  door.open();
  expect(await answer).toMatch(/waits for the asking actor to stop/);
});

test("an entity's child does not wait for the entity that it stops", async () => {
  const [a] = await members(nats, 'ab', 'corecast.actor.stop-timeout = 10m');
  const entity = await entityOn(a.system, 'a', Supervisor);
  const child = await entity.ask.spawnChild('c', ON_B);
  expect(await child.ask.stopAncestor(entity)).toBe('resolved');
});

test('a child that is stopped right after its spawn still starts', async () => {
  const [a] = await members(nats, 'ab');
  const log = inbox(a.system);
  await a.system.stop(a.system.spawn(Supervisor, { member: 'b', args: [{ log: log.ref, name: 'c' }] }));
  await a.system.stop(log.ref, { drain: true });
  expect(log.items).toEqual(['c starts', 'c stops']);
});

test("a child's ref that is sent right after its spawn is, on its member, its own", async () => {
  const [a, b] = await members(nats, 'ab');
  const neighbour = await sendRefTo(b.system.spawn(Scripted), b, a);
  const child = a.system.spawn(Scripted, ON_B);
  const early = neighbour.ask.idOf(child);
  expect(await early).toBe(await child.ask.idOf(child));
});

test('a child that stops itself, or is stopped from a third member, frees its name', async () => {
  const { a, c, log, parent } = await family({}, { letters: 'abc' });
  const stops = [(child) => child.ask.viaContext('stop'), async (child) => c.system.stop(await sendRefTo(child, a, c))];
  for (const [turn, stop] of stops.entries()) {
    const child = await parent.ask.spawnChild('c', ON_B);
    await parent.ask.viaContext('watch', child);
    await stop(child);
    await log.find(() => log.items.filter((line) => line === 'p hears of an end: undefined').length > turn);
  }
  expect(await (await parent.ask.spawnChild('c', ON_B)).ask.where()).toBe('b');
});

test('a child whose thread dies is built anew, after its own children have stopped', async () => {
  const { log, parent } = await family();
  const child = await parent.ask.spawnChild('c', { member: 'b', dispatcher: 'right' });
  const grandchild = await child.ask.spawnChild('g', { member: 'a' });
  await grandchild.ask.where();
  for (const _ of [1, 2]) {
    await expect(child.ask.exit()).rejects.toThrow(ThreadLostError);
    expect(await child.ask.where()).toBe('b');
  }
  await said(log, 'c restarts after ThreadLostError');
  await said(log, 'p decides on ThreadLostError');
  expect(log.items.slice(0, log.items.indexOf('c restarts after ThreadLostError'))).toContain('g stops');
});

test("a child stops when its parent's thread dies, before the parent is built anew", async () => {
  const { log, parent } = await family();
  const child = await parent.ask.spawnChild('c', ON_B);
  await child.ask.where();
  parent.tell.exit();
  await said(log, 'p restarts after ThreadLostError');
  expect(log.items.slice(-2)).toEqual(['c stops', 'p restarts after ThreadLostError']);
  await expect(child.ask.where()).rejects.toThrow(ActorStoppedError);
});

test('a child that keeps failing to start on another member is restarted with a backoff', async () => {
  const { log, parent } = await family({ directive: 'restart' });
  const began = performance.now();
  await parent.ask.spawnChild('c', ON_B, { broken: true });
  await log.find(() => log.items.filter((line) => line.startsWith('p decides')).length >= 6);
  // Two restarts are free, and the next three wait at least 100, 200 and 400 ms.
  expect(performance.now() - began).toBeGreaterThanOrEqual(700);
});
