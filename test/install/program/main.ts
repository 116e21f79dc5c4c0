import assert from 'node:assert/strict';
import { ActorSystem, type Ref } from 'corecast';
import { parseString } from 'corecast/hocon';
import * as testkit from 'corecast/testkit';
import { Counter } from './counter.js';

const system = await ActorSystem.start({ config: parseString('corecast.cores = 1') });
const counter = system.spawn(Counter, { name: 'counter' });
counter.tell.add(1);
const total: number = await counter.ask.add(2);
assert.equal(total, 3);
assert.equal(await counter.ask.isOnWorker(), true);
assert.equal(typeof testkit, 'object');
await system.terminate();

/** Never called: it shows that the installed types are not `any`. */
export function misuse(ref: Ref<Counter>): void {
  // @ts-expect-error
  ref.tell.add('one');
  // @ts-expect-error
  ref.tell.subtract(1);
}
