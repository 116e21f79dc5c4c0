import { createSecretKey } from 'node:crypto';
import { open } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { SerializationError, transfer } from 'corecast';
import { TestKit } from 'corecast/testkit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { acceptedSocket, MOVES_SOCKETS } from '../../packages/wire/test/fixtures/sockets.ts';
import { inbox, PLACES, rejectionOf, sharedSystem, thrownBy } from '../fixtures/system.js';
import { Mover } from './fixtures/node-objects.js';

const shared = sharedSystem();

const moving = (item) => transfer({ item }, [item]);
const streamOf = (content) => new Blob([content]).stream();

async function inTestKit() {
  const kit = await TestKit.start();
  onTestFinished(() => kit[Symbol.asyncDispose]());
  return kit.system.spawn(Mover);
}

describe.each([
  ...PLACES.map(({ place, dispatcher }) => [`an actor ${place}`, () => shared.system.spawn(Mover, { dispatcher })]),
  ['a balancing pool', () => shared.system.pool(Mover, { size: 2 })],
  ["a balancing pool on the sender's thread", () => shared.system.pool(Mover, { size: 2, dispatcher: 'main' })],
  ['an entity', () => shared.system.entity(Mover, 'one')],
  ['tasks', () => shared.system.tasks(Mover.module)],
  ['an actor in the test kit', inTestKit],
])('to and from %s', (_, create) => {
  // A ref is wrapped, so that no promise looks for its `then`.
  const start = async () => ({ ref: await create() });

  test('what Node clones needs no mark', async () => {
    const { ref } = await start();
    const sent = {
      file: new File(['abc'], 'a.txt', { lastModified: 5 }),
      key: createSecretKey('secret'),
      module: new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0)),
    };
    const { file, key, module } = await ref.ask.echo(sent);
    expect([file.name, file.lastModified, await file.text()]).toEqual(['a.txt', 5, 'abc']);
    expect(key.equals(sent.key)).toBe(true);
    expect(module).toBeInstanceOf(WebAssembly.Module);
  });

  test('a stream moves', async () => {
    const [{ ref }, stream] = [await start(), streamOf('abc')];
    const reply = ref.ask.moveBack(moving(stream));
    expect(stream.locked).toBe(true);
    expect(await text((await reply).item)).toBe('abc');
  });

  test('a FileHandle moves', async () => {
    const [{ ref }, file] = [await start(), await open(import.meta.filename)];
    const reply = ref.ask.moveBack(moving(file));
    expect(file.fd).toBe(-1);
    const { item } = await reply;
    expect(await item.readFile('utf8')).toContain('this very line');
    await item.close();
  });

  test('a socket moves if this Node can move it', async () => {
    const [{ ref }, { socket, client }] = [await start(), await acceptedSocket()];
    if (!MOVES_SOCKETS) return expect(() => ref.tell.moveBack(moving(socket))).toThrow(/args\[0\]: .* expose\(\)/);
    const { item } = await ref.ask.moveBack(moving(socket));
    ref.tell.greet(transfer(item, [item]));
    expect(await text(client)).toBe('hello');
  });

  test('what cannot move is refused, and the next message arrives', async () => {
    const [{ ref }, stream] = [await start(), streamOf('abc')];
    const unlisted = thrownBy(() => ref.tell.echo({ stream }));
    stream.getReader();
    const locked = thrownBy(() => ref.tell.echo(moving(stream)));
    const reply = await rejectionOf(ref.ask.replyLocked());
    for (const error of [unlisted, locked, reply]) expect(error).toBeInstanceOf(SerializationError);
    expect(unlisted.message).toMatch(/args\[0\]\.stream: .* move it with transfer/);
    expect(locked.message).toMatch(/args\[0\]: .* locked/);
    expect(reply.message).toMatch(/reply: .* locked/);
    expect(await (await ref.ask.echo(new Blob(['next']))).text()).toBe('next');
  });

  test('a map clones and moves its inputs and its results', async () => {
    const { ref } = await start();
    const contents = Array.from({ length: 100 }, (_, i) => `${i}`);
    const [cloned, moved] = [[], []];
    for await (const file of ref.map.echo(contents.map((name) => new File([], name)))) cloned.push(file.name);
    for await (const { item } of ref.map.moveBack(contents.map(streamOf).map(moving))) moved.push(await text(item));
    expect([cloned, moved]).toEqual([contents, contents]);
  });
});

test('a stream that waits for room in a pool still moves', async () => {
  const [pool, read] = [shared.system.pool(Mover, { size: 1, maxQueue: 1 }), inbox(shared.system)];
  const contents = Array.from({ length: 20 }, (_, i) => `${i}`);
  for (const stream of contents.map(streamOf)) void pool.push.readTo(read.ref, transfer(stream, [stream]));
  expect(await read.first(20)).toEqual(contents);
});

describe.each(PLACES)('what has moved to or from an actor $place is closed', ({ dispatcher }) => {
  function cancellable() {
    let stream;
    const cancelled = new Promise((cancel) => {
      stream = new ReadableStream({ cancel });
    });
    return { stream, cancelled };
  }

  test('if it is in a dead letter', async () => {
    const [ref, { stream, cancelled }] = [shared.system.spawn(Mover, { dispatcher }), cancellable()];
    await shared.system.stop(ref);
    ref.tell.echo(moving(stream));
    await cancelled;
  });

  test('if it is in a reply that comes too late', async () => {
    const [ref, { stream, cancelled }] = [shared.system.spawn(Mover, { dispatcher }), cancellable()];
    const controller = new AbortController();
    const gate = shared.system.expose({ pass: () => controller.abort() });
    await rejectionOf(ref.with({ signal: controller.signal }).ask.moveBackAfter(gate, moving(stream)));
    await cancelled;
  });
});
