import { TestKit } from 'corecast/testkit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Collector, inbox, ownSystem, PLACES, runProgram } from '../fixtures/system.js';
import { StoreReader, swapStore, tenant } from './fixtures/store-reader.js';

const CALLING = 'calling.type = CallingThreadDispatcher';

/** Eight clients make twenty calls each, every call in a store of its own. Returns the distinct answers. */
async function answersToClients(call) {
  const client = async (_, number) => {
    const answers = [];
    for (let i = 0; i < 20; i++) answers.push(await tenant.run(`${number}.${i}`, call));
    return answers;
  };
  return [...new Set((await Promise.all(Array.from({ length: 8 }, client))).flat())];
}

describe.each([...PLACES, { place: "on the sender's stack", dispatcher: 'calling' }])('$place', ({ dispatcher }) => {
  test('a handler finds no store of a caller, or of an earlier handler', async () => {
    const { system } = await ownSystem(CALLING);
    for (const ref of [system.spawn(StoreReader, { dispatcher }), system.pool(StoreReader, { dispatcher })]) {
      expect(await answersToClients(() => ref.ask.read())).toEqual([undefined]);
    }
  });

  test('a handler keeps its own store, and its caller does too', async () => {
    const { system } = await ownSystem(CALLING);
    const reader = system.spawn(StoreReader, { dispatcher });
    await system.ready(reader);
    const stores = await tenant.run('caller', async () => [await reader.ask.keepOwn('handler'), tenant.getStore()]);
    expect(stores).toEqual(['handler', 'caller']);
  });

  test('hooks, timers, listeners and resources find no store', async () => {
    const { system } = await ownSystem(CALLING);
    const reports = inbox(system);
    await tenant.run('caller', async () => {
      const reader = system.spawn(StoreReader, { dispatcher, args: [reports.ref] });
      await reader.ask.arrange();
      await reports.first(8);
      await system.stop(reader);
    });
    const kinds = 'constructor preStart timer pipe listener receptionist onTerminated resource signal postStop'.split(
      ' ',
    );
    expect((await reports.first(10)).sort()).toEqual(kinds.sort().map((kind) => [kind, undefined]));
  });
});

test('an exposed object finds no store, on real threads and in the test kit', async () => {
  const kit = await TestKit.start();
  onTestFinished(() => kit[Symbol.asyncDispose]());
  for (const { system } of [await ownSystem(), kit]) {
    const object = system.expose({ read: swapStore });
    expect(await answersToClients(() => object.ask.read())).toEqual([undefined]);
  }
});

test('the logger and shutdown tasks find no store', async () => {
  const stores = new Collector();
  const note = () => stores.add(swapStore());
  const { system } = await ownSystem('', { logger: { debug() {}, info: note, warn: note, error: note } });
  system.onShutdown('service-stop', note);
  system.onShutdown('service-stop', note);
  await tenant.run('caller', async () => {
    for (const { dispatcher } of PLACES) {
      const reader = system.spawn(StoreReader, { dispatcher });
      await system.stop(reader);
      await reader.ask.read().catch(() => {});
    }
    await system.terminate();
  });
  expect(stores.items).toEqual([undefined, undefined, undefined, undefined]);
});

test('the request in which corecast was loaded is not kept', async () => {
  expect((await runProgram('actors/programs/imports-in-a-request.js').ended).stdout).toBe('none\n');
});
