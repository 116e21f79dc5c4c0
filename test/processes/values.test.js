import { createSecretKey, generateKeyPairSync, subtle, X509Certificate } from 'node:crypto';
import { openAsBlob } from 'node:fs';
import { open } from 'node:fs/promises';
import { BlockList, SocketAddress } from 'node:net';
import { createHistogram } from 'node:perf_hooks';
import { rootCertificates } from 'node:tls';
import { contextKey, SerializationError, transfer } from 'corecast';
import { describe, expect, onTestFinished, test } from 'vitest';
import { range } from '../fixtures/helpers.js';
import { inbox, listen, sharedSystem, thrownBy } from '../fixtures/system.js';
import { createTimeline } from '../fixtures/timeline.js';
import { PROCESSES } from './fixtures/dispatchers.js';
import { createGate } from './fixtures/gate.js';
import { ValueSender } from './fixtures/value-sender.js';

const shared = sharedSystem(PROCESSES);
const spawn = (dispatcher, options) => shared.system.spawn(ValueSender, { dispatcher, ...options });
const pool = (dispatcher, options) => shared.system.pool(ValueSender, { dispatcher, size: 2, ...options });

const NO_SHARED_MEMORY =
  /\.counts: a view on a SharedArrayBuffer cannot be sent to or from a child process, since .+; send/;

const blockList = new BlockList();
blockList.addAddress('192.0.2.1');
blockList.addRange('::1', '::5', 'ipv6');
blockList.addSubnet('198.51.100.0', 24);
const { publicKey, privateKey } = generateKeyPairSync('ed25519');
const hmacKey = await subtle.generateKey({ name: 'HMAC', hash: 'SHA-384' }, false, ['sign']);
const curveKeys = await subtle.generateKey({ name: 'ECDSA', namedCurve: 'P-256' }, true, ['sign', 'verify']);

const describeBlob = async (blob) => [blob.name, blob.lastModified, blob.type, await blob.text()];
const describeKey = (key) => key.export({ format: 'jwk' });
const describeCryptoKey = async (key) => [
  [key.type, key.algorithm, key.extractable, key.usages],
  key.extractable ? await subtle.exportKey('jwk', key) : Buffer.from(await subtle.sign('HMAC', key, Buffer.of(1))),
];

const SAMPLES = [
  ['a large string', 'é😀\ud800'.repeat(100_000), (text) => text],
  ['a large Buffer', Buffer.alloc(300_001, 'abc'), (bytes) => bytes.toString()],
  ['a Blob', new Blob(['a', new Blob(['xbc']).slice(1)], { type: 'text/plain' }), describeBlob],
  ['an empty Blob', new Blob([]), describeBlob],
  ['a File', new File(['abc'], 'a.txt', { type: 'text/plain', lastModified: 5 }), describeBlob],
  ['a secret key', createSecretKey('secret'), describeKey],
  ['a public key', publicKey, describeKey],
  ['a private key', privateKey, describeKey],
  ['a CryptoKey that cannot be exported', hmacKey, describeCryptoKey],
  ['a public CryptoKey', curveKeys.publicKey, describeCryptoKey],
  ['a private CryptoKey', curveKeys.privateKey, describeCryptoKey],
  ['a certificate', new X509Certificate(rootCertificates[0]), (certificate) => certificate.fingerprint],
  [
    'a SocketAddress',
    new SocketAddress({ address: '::1', port: 80, family: 'ipv6', flowlabel: 7 }),
    ({ address, port, family, flowlabel }) => [address, port, family, flowlabel],
  ],
  ['a BlockList', blockList, (list) => list.rules],
];

describe.each([
  ['an actor', (value) => spawn('near').ask.echo(value)],
  ['a second process', (value) => spawn('near').ask.relay(spawn('far'), 'ask', 'echo', value)],
  ['a second actor in the process', (value) => spawn('near').ask.relay(spawn('near'), 'ask', 'echo', value)],
  ['a balancing pool', (value) => pool('near').ask.echo(value)],
  ["a process's pool on threads", (value) => spawn('near').ask.relay(pool('left'), 'ask', 'echo', value)],
  ['spawn arguments', (value) => spawn('near', { args: [value] }).ask.items()],
])('by way of %s', (_, roundTrip) => {
  test.each(SAMPLES)('%s arrives equal', async (_, value, describeValue) => {
    const [first, second] = await roundTrip([value, value]);
    expect([first.constructor.name, second === first]).toEqual([value.constructor.name, true]);
    expect(await describeValue(first)).toEqual(await describeValue(value));
  });
});

test('a message keeps its place behind a CryptoKey, which may take a while to import', async () => {
  const actor = spawn('near');
  for (const item of [1, hmacKey, 2]) actor.tell.add(item);
  expect(await actor.ask.items()).toEqual([1, expect.any(hmacKey.constructor), 2]);
});

test('an event and a context key reach a process, and come back from it', async () => {
  const [actor, forwarded, news] = [spawn('near'), inbox(shared.system), listen(shared.system, 'news')];
  await actor.ask.forward('news', forwarded.ref);
  const user = contextKey('user');
  shared.system.events.publish('news', new File([], 'down'));
  await actor.ask.publish('news', new File([], 'up'));
  for (const events of [forwarded, news])
    expect((await events.first(2)).map(({ name }) => name)).toEqual(['down', 'up']);
  const reader = shared.system.expose({ read: () => user.get() });
  expect(await user.run({ id: 1n }, () => actor.ask.relay(reader, 'ask', 'read'))).toEqual({ id: 1n });
  await shared.system.stop(actor);
});

test.each([
  ['a small', () => new ArrayBuffer(3)],
  ['a large', () => new ArrayBuffer(3_000_001)],
  ['a resizable', () => new ArrayBuffer(3, { maxByteLength: 64 })],
])('%s buffer is detached at each sender that moves it', async (_, create) => {
  const [buffer, expected] = [create(), create()].map((each) => new Uint8Array(each).fill(7).buffer);
  const reply = spawn('near').ask.moveOn(spawn('far'), transfer(buffer, [buffer]));
  expect(buffer.byteLength).toBe(0);
  const { keptBytes, echoed } = await reply;
  expect([keptBytes, echoed.maxByteLength]).toEqual([0, expected.maxByteLength]);
  expect(Buffer.from(echoed).equals(Buffer.from(expected))).toBe(true);
});

describe('what exists only within one process is refused', () => {
  test.each([
    ['a SharedArrayBuffer', () => new SharedArrayBuffer(4)],
    ['a view on a SharedArrayBuffer', () => Buffer.from(new SharedArrayBuffer(4))],
    ['a WebAssembly.Memory', () => new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true })],
    ['a WebAssembly.Module', () => new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0))],
    ['a RecordableHistogram', createHistogram],
    ['a ReadableStream', () => new ReadableStream()],
  ])('%s', async (what, create) => {
    const actor = spawn('near');
    const error = thrownBy(() => actor.tell.add({ list: [create()] }));
    expect(error).toBeInstanceOf(SerializationError);
    expect(error.message).toContain(`args[0].list[0]: ${what} cannot be sent to or from a child process, since`);
    expect(await actor.ask.items()).toEqual([]);
  });

  test('a port, a stream or a file that transfer lists, which stays usable', async () => {
    const [{ port1, port2 }, stream] = [new MessageChannel(), new ReadableStream()];
    const file = await open(import.meta.filename);
    onTestFinished(() => Promise.all([port1.close(), file.close()]));
    const actor = spawn('near');
    for (const item of [port2, stream, file]) {
      expect(() => actor.tell.echo(transfer({ item }, [item]))).toThrow(/args\[0\]\.item: .* child process/);
      expect(() => actor.tell.echo(transfer({}, [item]))).toThrow(/args: .* child process/);
    }
    expect([stream.locked, (await file.stat()).isFile()]).toEqual([false, true]);
    port2.postMessage('open');
    expect(await new Promise((resolve) => port1.once('message', resolve))).toBe('open');
  });

  test('a Blob that reads from a file', async () => {
    const blob = (await openAsBlob(import.meta.filename)).slice(1);
    expect(() => spawn('near').tell.echo(blob)).toThrow('a Blob that reads from a file');
  });

  test('more bytes than a socket takes in one write', () => {
    // Nothing touches the pages, so they take no memory.
    const buffers = [new ArrayBuffer(6e8), new ArrayBuffer(6e8)];
    expect(() => spawn('near').tell.echo(transfer(buffers, buffers))).toThrow('send them in parts');
    expect(buffers[0].byteLength).toBe(6e8);
  });
});

describe.each([
  ['the main thread', 'main', 'a process', 'near'],
  ['a worker', 'left', 'a process', 'near'],
  ['a process', 'near', 'a worker', 'left'],
  ['a process', 'near', 'another', 'far'],
  ['a process', 'near', 'itself', 'near'],
])('shared memory from %s (%s) to %s', (_, from, __, to) => {
  const RECIPIENTS = {
    'an actor': () => spawn(to),
    'a balancing pool': () => pool(to),
    'a round-robin pool': () => pool(to, { router: 'round-robin' }),
    'a group': () => shared.system.group([spawn(to)]),
  };

  test.each(Object.keys(RECIPIENTS))('is refused by every verb of %s, and nothing is detached', async (kind) => {
    const [sender, recipient] = [spawn(from), RECIPIENTS[kind]()];
    for (const verb of ['tell', 'ask', 'push', 'stream', 'map']) {
      const { error, keptBytes } = await sender.ask.trySend(verb, recipient);
      expect([error.code, error.message, keptBytes], verb).toEqual([
        'SERIALIZATION',
        expect.stringMatching(NO_SHARED_MEMORY),
        8,
      ]);
    }
    expect(await sender.ask.relay(recipient, 'ask', 'echo', 'next')).toBe('next');
  });

  test('is refused in a broadcast, before any routee gets it', async () => {
    const [sender, echoed] = [spawn(from), []];
    const first = shared.system.expose({ echo: (value) => void echoed.push(value) });
    const group = shared.system.group([first, spawn(to)], { router: 'broadcast' });
    const { error, keptBytes } = await sender.ask.trySend('tell', group);
    await sender.ask.relay(first, 'ask', 'echo', 'next');
    expect([error.message, keptBytes, echoed]).toEqual([expect.stringMatching(NO_SHARED_MEMORY), 8, ['next']]);
  });

  test.each(['spawn', 'pool'])('is refused in the args of %s', async (method) => {
    expect((await spawn(from).ask.trySpawn(method, to)).message).toMatch(NO_SHARED_MEMORY);
  });

  test('is refused in an event', async () => {
    const subscriber = spawn(to);
    await subscriber.ask.forward('shared', subscriber);
    expect((await spawn(from).ask.tryPublish('shared')).message).toMatch(NO_SHARED_MEMORY);
    expect(await subscriber.ask.items()).toEqual([]);
    await shared.system.stop(subscriber);
  });

  test('is refused in a reply', async () => {
    const error = await spawn(to).ask.rejectionFrom(spawn(from), 'replyUnless');
    expect([error.code, error.message]).toEqual(['SERIALIZATION', expect.stringMatching(NO_SHARED_MEMORY)]);
  });

  test("is refused in a map's reply, after the replies before it", async () => {
    const inputs = range(300).map((index) => index !== 290);
    const { replies, error } = await spawn(to).ask.mapReplies(pool(from), inputs);
    expect([replies.length, error.message]).toEqual([290, expect.stringMatching(NO_SHARED_MEMORY)]);
  });

  test('is described in a thrown error', async () => {
    const error = await spawn(to).ask.rejectionFrom(spawn(from), 'throwShared');
    expect(error).toMatchObject({ message: 'failed', fine: 1, counts: '[Int32Array]', stream: '[ReadableStream]' });
    expect(await error.blob.text()).toBe('kept');
  });
});

describe('shared memory from a process', () => {
  test("is refused in a stream's item and in progress", async () => {
    const [actor, items] = [spawn('near'), []];
    const read = async () => {
      for await (const item of actor.stream.yieldShared()) items.push(item);
    };
    await expect(read()).rejects.toThrow(NO_SHARED_MEMORY);
    await expect(actor.with({ onProgress: (item) => items.push(item) }).ask.reportShared()).rejects.toThrow(
      NO_SHARED_MEMORY,
    );
    expect(items).toEqual(['first']);
  });

  test("is described in a log line's fields", async () => {
    spawn('near').tell.logShared();
    const { fields } = await shared.logs.find(({ message }) => message === 'with shared memory');
    expect(fields).toMatchObject({ fine: 1, counts: '[Int32Array]' });
  });
});

test('shared memory is refused in a push that would have to wait for room', async () => {
  const full = pool('near', { size: 1, maxQueue: 1 });
  const gate = createGate(shared.system);
  full.tell.relay(gate.ref, 'ask', 'pass');
  await gate.arrivals.first(1);
  full.tell.echo();
  const { error, keptBytes } = await spawn('left').ask.trySend('push', full);
  expect([error.message, keptBytes]).toEqual([expect.stringMatching(NO_SHARED_MEMORY), 8]);
  gate.open();
});

test('shared memory still travels between the threads of a system that has processes', async () => {
  await spawn('near').ask.echo();
  const timeline = await spawn('left').ask.echo(createTimeline());
  expect(timeline.buffer).toBeInstanceOf(SharedArrayBuffer);
});

test('tasks are refused on a dispatcher of processes', async () => {
  const error = thrownBy(() => shared.system.tasks(ValueSender.module, { dispatcher: 'near' }));
  expect([error.code, error.message]).toEqual(['PLACEMENT', expect.stringContaining('pool(moduleUrl)')]);
});
