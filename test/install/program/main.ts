/** Uses each part of the installed package, on whichever runtime runs it. */
import assert from 'node:assert/strict';
import { ActorSystem, type Ref, retry, ThreadLostError } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { parseString } from 'corecast/hocon';
import { inspect, registerMetrics } from 'corecast/inspector';
import { openJournal } from 'corecast/persistence';
import { TestKit } from 'corecast/testkit';
import { Counter } from './counter.js';
import { Note } from './note.js';

const config = parseString(`
  corecast { cores = 2, loglevel = off, persistence.sqlite.path = ":memory:" }
  watched { type = PinnedDispatcher, max-handler-time = 1s }
`);
const system = await ActorSystem.start({ config });

const counter = system.spawn(Counter, { name: 'counter' });
counter.tell.add(1);
const total: number = await counter.ask.add(2);
assert.equal(total, 3);
assert.equal(await counter.ask.isOnWorker(), true);
const value = { map: new Map([[1n, new Date(5)]]), bytes: Buffer.alloc(40_000, 1), list: Array(200).fill('é') };
assert.deepEqual(await counter.ask.echo(value), value);

// An actor restarts after an error, after its thread's exit, and after the watchdog has killed its thread.
await assert.rejects(counter.ask.fail(), RangeError);
assert.equal(await counter.ask.add(1), 1);
const watched = system.spawn(Counter, { dispatcher: 'watched' });
for (const method of ['exit', 'spin'] as const) {
  await assert.rejects(watched.ask[method](), ThreadLostError);
  assert.equal(await watched.ask.add(1), 1);
}

const jobs = new URL('./jobs.js', import.meta.url);
assert.equal(await system.pool<typeof import('./jobs.js')>(jobs).ask.square(3), 9);
assert.equal(await system.tasks<typeof import('./jobs.js')>(jobs).ask.square(4), 16);
for (const { utilization } of (await system.stats()).threads) assert(utilization >= 0 && utilization <= 1);

const { url } = await inspect(system, { port: 0 });
const page = await (await fetch(url)).text();
const linked = Array.from(page.matchAll(/(?:src|href)="(.*?)"/g), ([, path]) => path);
assert(linked.includes('main.js'));
for (const path of linked) assert.equal((await fetch(`${url}/${path}`)).status, 200);

await assert.rejects(Cluster.join(system, { types: [Counter] }), /Run `npm install @nats-io\//);
await assert.rejects(registerMetrics(system), /Run `npm install prom-client`/);
if (process.getBuiltinModule('node:sqlite')) await recoverNote(system);
else await assert.rejects(openJournal(system), /npm install better-sqlite3/);
await system.terminate();

const kit = await TestKit.start();
await recoverNote(kit.system);
const failingOnce =
  (attempts = 0) =>
  () =>
    attempts++ === 0 ? Promise.reject(new Error('busy')) : Promise.resolve();
await Promise.all([retry(failingOnce()), kit.advance(60_000)]);
await kit[Symbol.asyncDispose]();
console.log('done');

async function recoverNote(system: ActorSystem): Promise<void> {
  const note = system.entity(Note, 'n-1');
  await note.ask.write('kept');
  await system.stop(note);
  assert.equal(await note.ask.read(), 'kept');
}

/** Never called: it shows that the installed types are not `any`. */
export function misuse(ref: Ref<Counter>): void {
  // @ts-expect-error
  ref.tell.add('one');
  // @ts-expect-error
  ref.tell.subtract(1);
}
