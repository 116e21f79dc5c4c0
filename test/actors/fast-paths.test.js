import { SerializationError } from 'corecast';
import { describe, expect, test } from 'vitest';
import { TestActor } from '../fixtures/actors/test-actor.js';
import { deadLettersTo, PLACES, sharedSystem } from '../fixtures/system.js';

const KIB = 1024;
const shared = sharedSystem('corecast.wire.max-message-size = 256KiB');
const patterned = (length) => Uint8Array.from({ length }, (_, index) => index % 251);

describe.each(PLACES)('$place', ({ dispatcher }) => {
  const spawn = (options) => shared.system.spawn(TestActor, { dispatcher, ...options });

  test('a generated name resolves, below its own parent only, until the actor stops', async () => {
    const { system } = shared;
    const [parent, other, named] = [spawn(), spawn(), spawn({ name: `${dispatcher}$` })];
    const children = [await parent.ask.spawn({ dispatcher: 'right' }), await parent.ask.spawn({ dispatcher })];
    for (const { path, id } of [parent, other, named, ...children]) expect((await system.resolve(path)).id).toBe(id);
    const name = children[0].path.split('/').at(-1);
    for (const path of [`${other.path}/${name}`, `${parent.path}/$`, `${parent.path}/$0${name.slice(1)}`]) {
      expect(await system.resolve(path)).toBeUndefined();
    }
    await parent.ask.viaContext('stop', children[0]);
    expect(await system.resolve(children[0].path)).toBeUndefined();
  });

  test.each([32 * KIB - 8, 32 * KIB, 200 * KIB])('a view of %i bytes arrives as a copy', async (bytes) => {
    const ref = spawn();
    const makers = [
      (buffer) => Buffer.from(buffer, 8, bytes),
      (buffer) => new Int16Array(buffer, 8, bytes / 2),
      (buffer) => new DataView(buffer, 8, bytes),
    ];
    for (const make of makers) {
      const whole = patterned(bytes + 16);
      const view = make(whole.buffer);
      const echoing = ref.ask.echo([view, view]);
      expect(whole.fill(0).length).toBe(bytes + 16);
      const [first, second] = await echoing;
      expect([first.constructor, first === second]).toEqual([view.constructor, true]);
      const arrived = Buffer.from(first.buffer, first.byteOffset, first.byteLength);
      expect(arrived.equals(patterned(bytes + 8).subarray(8))).toBe(true);
    }
  });

  test('large views count towards the size limit, to the byte', async () => {
    const ref = spawn();
    const largest = 256 * KIB - 13;
    expect(() => ref.tell.echo(new Uint8Array(largest + 1))).toThrow(SerializationError);
    expect(() => ref.tell.echo([patterned(128 * KIB), patterned(128 * KIB)])).toThrow(SerializationError);
    expect((await ref.ask.echo(new Uint8Array(largest))).length).toBe(largest);
  });

  test('a dead letter has its large view', async () => {
    const ref = spawn();
    await shared.system.stop(ref);
    const dead = deadLettersTo(shared.system, ref);
    ref.tell.echo(patterned(40 * KIB));
    expect(Buffer.compare((await dead.find()).args[0], patterned(40 * KIB))).toBe(0);
  });
});
