import { createDoorbells } from '@corecast/wire';
import { expect, onTestFinished, test } from 'vitest';
import type { ActorCell } from '../../dist/actor/actor-cell.js';
import { Actor } from '../../dist/api/actor.js';
import { loadSettings } from '../../dist/config/index.js';
import { NO_HEARTBEAT } from '../../dist/dispatch/heartbeat.js';
import { ThreadTable } from '../../dist/dispatch/thread-table.js';
import { ImportLoader } from '../../dist/loading/import-loader.js';
import { ROOT } from '../../dist/protocol/address.js';
import { Props } from '../../dist/protocol/props.js';
import { spawnActor, stopActor } from '../../dist/runtime/lifecycle.js';
import { ThreadRuntime } from '../../dist/runtime/thread-runtime.js';

/** One thread's kernel with no extension, on a clock that stands still. */
function startKernel() {
  const settings = loadSettings({});
  const table = new ThreadTable(1);
  const runtime = new ThreadRuntime(
    { settings, table, doorbells: createDoorbells(table.slots), logLevel: 'off', substitutes: new Map() },
    { thread: ROOT.creator, topologyVersion: 0 },
    {
      clock: { now: () => 0, date: () => 0, after: () => () => {}, close() {} },
      loader: new ImportLoader(undefined),
      heartbeat: NO_HEARTBEAT,
      random: () => 0,
      drive: (workload) => ({
        wake: () =>
          queueMicrotask(() => {
            while (workload.run(1));
          }),
        close() {},
      }),
    },
  );
  onTestFinished(() => runtime.close());
  const init = {
    source: class Root extends Actor {},
    dispatcher: settings.dispatcher('main'),
    mailbox: settings.plainMailbox,
  };
  const { defaultSpec } = new Props(init, undefined, ROOT.creator, []);
  return { runtime, root: runtime.directory.create(runtime.childRegistry.takeSerials(), defaultSpec) as ActorCell };
}

class Counter extends Actor {
  count = 0;

  add(amount) {
    this.count += amount;
    return this.count;
  }

  fail() {
    throw new Error('failed');
  }
}

test('the kernel tells, asks, restarts and stops with no extension installed', async () => {
  const { runtime, root } = startKernel();
  const counter = spawnActor(runtime, root, Counter, { dispatcher: 'main' });
  counter.tell.add(1);
  expect(await counter.ask.add(2)).toBe(3);
  await expect(counter.ask.fail()).rejects.toThrow('failed');
  expect(await counter.ask.add(5)).toBe(5);
  await stopActor(runtime, counter.address);
  await expect(counter.ask.add(1)).rejects.toMatchObject({ code: 'ACTOR_STOPPED' });
  expect([...runtime.extensions]).toEqual([]);
});
