import { threadId as mainThread } from 'node:worker_threads';
import { ConfigError, MailboxFullError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { ownSystem, sharedSystem, thrownBy } from '../fixtures/system.js';

const MAKERS = {
  spawn: (system, name) => system.spawn(TestActor, { name }),
  pool: (system, name) => system.pool(TestActor, { name }),
  group: (system, name) => system.group([], { name }),
  tasks: (system, name) => system.tasks(new URL('../fixtures/timeline.js', import.meta.url), { name }),
  expose: (system, name) => system.expose({}, { name }),
};

const deploy = (entries) => `corecast.actor.deployment {\n${entries}\n}`;
const threadOn = (system, dispatcher) => system.spawn(TestActor, { dispatcher }).ask.thread();

test("a deployment may be written as the actor's ref prints its path", async () => {
  const { system } = await ownSystem(deploy('/user/db.dispatcher = left, "/user/db/*".dispatcher = main'));
  const db = system.spawn(TestActor, { name: 'db' });
  expect(db.path).toBe('/user/db');
  expect(await db.ask.thread()).toBe(await threadOn(system, 'left'));
  expect(await (await db.ask.spawn()).ask.thread()).toBe(mainThread);
});

describe('a key that the actor cannot use', () => {
  const CASES = [
    ['spawn', 'router = round-robin-pool', 'only code makes a router; make it with pool(), or remove this key'],
    ['spawn', 'router = random-group', 'make it with group()'],
    ['spawn', 'nr-of-instances = 3', 'make it with pool()'],
    ['spawn', 'max-queue = 3', 'a bounded mailbox'],
    ['spawn', 'routees.paths = ["/user/a"]', 'make it with group()'],
    ['pool', 'routees.paths = ["/user/a"]', 'make it with group()'],
    ['pool', 'router = random-group', 'make it with group()'],
    ['group', 'router = random-pool', 'make it with pool()'],
    ['group', 'router = balancing', 'only a pool can balance'],
    ['group', 'nr-of-instances = 3', 'make it with pool()'],
    ['group', 'dispatcher = left', "the group's members"],
    ['group', 'mailbox = unbounded', "the group's members"],
    ['group', 'max-queue = 3', "the group's members"],
    ['tasks', 'nr-of-instances = 3', 'a dispatcher with that many threads'],
    ['tasks', 'mailbox = unbounded', 'set max-queue'],
    ['tasks', 'router = random', 'remove this key'],
    ['expose', 'dispatcher = left', 'from an actor on that dispatcher'],
    ['expose', 'router = random', 'remove this key'],
  ].map(([maker, line, advice], index) => ({ maker, line, advice, name: `case${index}` }));
  const shared = sharedSystem(deploy(CASES.map(({ name, line }) => `/${name} { ${line} }`).join('\n')));

  test.each(CASES)('refuses $maker with $line', async ({ maker, line, advice, name }) => {
    const error = thrownBy(() => MAKERS[maker](shared.system, name));
    const key = `corecast.actor.deployment."/${name}".${line.split(' ')[0]}`;
    expect(error).toBeInstanceOf(ConfigError);
    expect(error).toMatchObject({ key, line: shared.system.config.origin(key).line });
    expect(error.message).toContain(`/user/${name} is made by ${maker}()`);
    expect(error.message).toContain(advice);
    expect(await shared.system.resolve(`/user/${name}`)).toBeUndefined();
  });
});

test.each([
  ['a wildcard', '"/parent/*".router = random'],
  ['the default entry', 'default.router = random, /parent/child {}, /parent.router = from-code'],
])('a router from %s refuses a plain spawn, on a worker too', async (_, entries) => {
  const { system } = await ownSystem(`corecast.loglevel = off\n${deploy(entries)}`);
  const child = system.spawn(TestActor, { name: 'parent' }).ask.spawn({ name: 'child' });
  await expect(child).rejects.toThrow(/:\d+:\d+: .*router: \/user\/parent\/child is made by spawn\(\)/);
});

test.each([
  ['a wildcard', '"/*" { nr-of-instances = 3, max-queue = 9, dispatcher = main, mailbox = unbounded }'],
  ['the default entry', `default { nr-of-instances = 3, dispatcher = main }, /spawn {}, /pool {}, /group {}`],
])('each kind of actor takes what it can use from %s', async (_, entries) => {
  const { system } = await ownSystem(deploy(entries));
  const [single, pool] = Object.entries(MAKERS).map(([name, make]) => make(system, name));
  expect([await single.ask.thread(), await single.ask.path()]).toEqual([mainThread, '/user/spawn']);
  expect((await system.resolve(`${pool.path}/$3`)).path).toBe('/user/pool/$3');
});

test("a group with paths may have a size, as Akka's do", async () => {
  const { system } = await ownSystem(deploy('/g { nr-of-instances = 100, routees.paths = ["/user/a"] }'));
  system.spawn(TestActor, { name: 'a', dispatcher: 'main' });
  expect(await system.group([], { name: 'g' }).ask.path()).toBe('/user/a');
});

test("an exposed object takes its deployment's mailbox", async () => {
  const { system } = await ownSystem(`
    one { mailbox-type = bounded, mailbox-capacity = 1 }
    ${deploy('/ui { dispatcher = main, mailbox = one }')}`);
  const ui = system.expose({ echo: (value) => value }, { name: 'ui' });
  await system.ready(ui);
  const [first, second] = await Promise.allSettled([ui.ask.echo(1), ui.ask.echo(2)]);
  expect([first.value, second.reason]).toEqual([1, expect.any(MailboxFullError)]);
});

test.each([
  ['"/**".dispatcher = left, "/pool/*".dispatcher = main'],
  ['/pool.dispatcher = left, "/pool/*".dispatcher = main'],
  ['/pool.dispatcher = main, "/**".dispatcher = left'],
])("routees follow the more specific of their pool's entry and their own: %s", async (entries) => {
  const { system } = await ownSystem(deploy(entries));
  expect(await system.pool(TestActor, { name: 'pool' }).ask.thread()).toBe(mainThread);
});

describe('the dispatcher ".."', () => {
  const shared = sharedSystem(`
    corecast.actor.default-dispatcher.fork-join-executor.parallelism-max = 1
    ${deploy('"/tree/**".dispatcher = "..", /top.dispatcher = "..", "/entities/TestActor".dispatcher = ".."')}`);

  test("is the parent's, down a whole tree", async () => {
    const tree = shared.system.spawn(TestActor, { name: 'tree', dispatcher: 'left' });
    const grandchild = await (await tree.ask.spawn({ dispatcher: 'right' })).ask.spawn();
    expect(await grandchild.ask.thread()).toBe(await tree.ask.thread());
  });

  test('may be given in code, and a pinned parent gives its child a pinned thread', async () => {
    const parent = shared.system.spawn(TestActor, { dispatcher: 'pinned' });
    const child = await parent.ask.spawn({ dispatcher: '..' });
    await shared.system.ready(child);
    const { threads } = await shared.system.stats();
    expect(threads.filter(({ dispatcher }) => dispatcher === 'pinned')).toHaveLength(2);
  });

  test('is the default one for a top-level actor and for an entity', async () => {
    const refs = [shared.system.spawn(TestActor, { name: 'top' }), shared.system.entity(TestActor, 'a')];
    const thread = await threadOn(shared.system, 'default-dispatcher');
    expect(await Promise.all(refs.map((ref) => ref.ask.thread()))).toEqual([thread, thread]);
  });
});
