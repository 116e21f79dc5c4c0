import assert from 'node:assert/strict';
import { ActorSystem, type Ref } from 'corecast';
import { Cluster } from 'corecast/cluster';
import { parseString } from 'corecast/hocon';
import { inspect, registerMetrics } from 'corecast/inspector';
import { openJournal } from 'corecast/persistence';
import { TestKit } from 'corecast/testkit';
import { Counter } from './counter.js';
import { Note } from './note.js';

const system = await ActorSystem.start({ config: parseString('corecast.cores = 1') });
await assert.rejects(Cluster.join(system, { types: [Counter] }), /Run `npm install @nats-io\//);
const counter = system.spawn(Counter, { name: 'counter' });
counter.tell.add(1);
const total: number = await counter.ask.add(2);
assert.equal(total, 3);
assert.equal(await counter.ask.isOnWorker(), true);
await assert.rejects(openJournal(system), /Run `npm install better-sqlite3@12`/);

const { url } = await inspect(system, { port: 0 });
const page = await (await fetch(url)).text();
const linked = Array.from(page.matchAll(/(?:src|href)="(.*?)"/g), ([, path]) => path);
assert(linked.includes('main.js'));
for (const path of linked) assert.equal((await fetch(`${url}/${path}`)).status, 200);
await assert.rejects(registerMetrics(system), /Run `npm install prom-client`/);
await system.terminate();

const kit = await TestKit.start();
const note = kit.system.entity(Note, 'n-1');
await note.ask.write('kept');
await kit.system.stop(note);
assert.equal(await note.ask.read(), 'kept');
await kit[Symbol.asyncDispose]();

/** Never called: it shows that the installed types are not `any`. */
export function misuse(ref: Ref<Counter>): void {
  // @ts-expect-error
  ref.tell.add('one');
  // @ts-expect-error
  ref.tell.subtract(1);
}
