import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { actor, attempts, ESM_HEAD, project } from '../fixtures/project.js';

/** `lib` has its own copy of corecast. */
function run(expressions) {
  const { node, directory } = project({
    'lib/index.js': `export * from 'corecast'; export * from 'corecast/hocon';`,
    'lib/helper.js': `${ESM_HEAD} export ${actor('Helper', `''`)}`,
    'counter.js': `${ESM_HEAD} import * as other from './lib/index.js';
      class Declined extends other.Rejection {}
      const answer = other.resource(import.meta.url, 'answer', { create: () => 42 });
      export class Counter extends Actor {
        static module = import.meta.url;
        supervisorStrategy = other.oneForOne({ decide: () => 'resume' });
        count = 0;
        add() { return ++this.count; }
        echo(value) { return value; }
        refuse() { throw new Declined('no', { details: 7 }); }
        fail() { throw new other.OverloadedError('busy'); }
        use() { return this.ctx.use(answer); }
        child() { return this.ctx.spawn(Counter); }
      }`,
    'main.js': `${ESM_HEAD} import * as own from 'corecast'; import * as other from './lib/index.js';
      import { inspect } from 'corecast/inspector'; import { Helper } from './lib/helper.js'; import { Counter } from './counter.js';
      async function countAround(counter, method) {
        await counter.ask.add();
        const error = await counter.ask[method]().catch((error) => error);
        const classes = ['Rejection', 'OverloadedError', 'CorecastError'];
        const kinds = [own, other].map((copy) => classes.filter((name) => error instanceof copy[name]).join());
        return [await counter.ask.add(), error.code, ...kinds];
      }
      async function withOther(use) {
        const system = await other.ActorSystem.start();
        try { return await use(system); } finally { await system.terminate(); }
      }
      ${attempts(expressions)}`,
  });
  cpSync(join(directory, 'node_modules/corecast'), join(directory, 'lib/node_modules/corecast'), { recursive: true });
  return node(['main.js']);
}

test("a second copy's errors, strategies, resources, actorAt and transfer work", async () => {
  const both = (kinds) => [`${kinds},CorecastError`, `${kinds},CorecastError`];
  expect(
    await run({
      rejection: `countAround(system.spawn(Counter), 'refuse')`,
      strategy: `countAround(await system.spawn(Counter).ask.child(), 'fail')`,
      resource: 'system.spawn(Counter).ask.use()',
      at: `system.spawn(other.actorAt(Counter.module, 'Counter')).ask.add()`,
      transfer: `{
        const bytes = new Uint8Array(3);
        return [(await system.spawn(Counter).ask.echo(other.transfer(bytes, [bytes.buffer]))).length, bytes.length];
      }`,
      subclass: 'new own.Rejection() instanceof class extends own.Rejection {}',
    }),
  ).toEqual({
    rejection: [2, 'REJECTED', ...both('Rejection')],
    strategy: [2, 'OVERLOADED', ...both('OverloadedError')],
    resource: 42,
    at: 1,
    transfer: [3, 0],
    subclass: false,
  });
});

test("a second copy's actors, refs, systems and configs are refused, with where it is", async () => {
  const uses = {
    // This comes first, while the other copy has not loaded its kernel.
    config: `ActorSystem.start({ config: other.parseString('') })`,
    spawn: 'hello(Helper)',
    pool: 'system.pool(Helper)',
    entity: `system.entity(Helper, 'a')`,
    at: `hello(actorAt(Helper.module, 'Helper'))`,
    ref: 'withOther((theirs) => system.spawn(Counter).ask.echo(theirs.expose({})))',
    system: 'withOther(inspect)',
  };
  const named = expect.stringMatching(/second copy of corecast, in file:.*\/lib\/node_modules\/corecast\//);
  expect(await run(uses)).toEqual(Object.fromEntries(Object.keys(uses).map((use) => [use, named])));
});
