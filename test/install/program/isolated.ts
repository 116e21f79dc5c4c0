/** Runs an actor in a child process. */
import assert from 'node:assert/strict';
import { ActorSystem, ThreadLostError } from 'corecast';
import { parseString } from 'corecast/hocon';
import { Counter } from './counter.js';

const config = parseString(`
  corecast.loglevel = off
  isolated { type = PinnedDispatcher, isolation = process }
`);
const system = await ActorSystem.start({ config });
try {
  const counter = system.spawn(Counter, { dispatcher: 'isolated' });
  assert.notEqual(await counter.ask.pid(), process.pid);
  const value = { map: new Map([[1n, new Date(5)]]), bytes: Buffer.alloc(40_000, 1) };
  assert.deepEqual(await counter.ask.echo(value), value);
  await assert.rejects(counter.ask.exit(), ThreadLostError);
  assert.equal(await counter.ask.add(1), 1);
  console.log('done');
} finally {
  await system.terminate();
}
