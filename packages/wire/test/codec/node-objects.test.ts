import { createSecretKey, generateKeyPairSync, type KeyObject, subtle, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { openAsBlob } from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { createServer as createHttpServer } from 'node:http';
import net from 'node:net';
import { createHistogram, monitorEventLoopDelay } from 'node:perf_hooks';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { rootCertificates, TLSSocket } from 'node:tls';
import { MessageChannel } from 'node:worker_threads';
import { describe, expect, onTestFinished, test } from 'vitest';
import { closeMarked, closeMoved, markMoved, type Transferable, transfer } from '../../src/index.js';
import { refusalOf, setUp, THREAD_ROUTES } from '../fixtures/codec.js';
import { acceptedSocket, listeningServer, MOVES_SOCKETS } from '../fixtures/sockets.js';

const THIS_FILE = import.meta.filename;
const EMPTY_MODULE = Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0);
const pair = generateKeyPairSync('ed25519');
const keyOf = (key: KeyObject) => key.export({ format: 'jwk' });

const blockList = new net.BlockList();
blockList.addAddress('10.0.0.1');
const histogram = createHistogram();
histogram.record(7);

/** A value, and what shows that another is equal to it. */
const CLONED: [name: string, value: object, read: (value: never) => unknown][] = [
  [
    'Blob',
    new Blob(['abc', 'd'], { type: 'a/b' }).slice(1, 4, 'c/d'),
    async (blob: Blob) => [blob.type, await blob.text()],
  ],
  [
    'File',
    new File(['abc'], 'a.txt', { type: 'a/b', lastModified: 5 }),
    async (file: File) => [file.name, file.type, file.lastModified, await file.text()],
  ],
  ['SecretKeyObject', createSecretKey('secret', 'utf8'), keyOf],
  ['PublicKeyObject', pair.publicKey, keyOf],
  ['PrivateKeyObject', pair.privateKey, keyOf],
  [
    'CryptoKey',
    await subtle.generateKey({ name: 'HMAC', hash: 'SHA-256' }, false, ['sign']),
    async (key: Parameters<typeof subtle.sign>[1]) => [
      key.extractable,
      Buffer.from(await subtle.sign('HMAC', key, EMPTY_MODULE)),
    ],
  ],
  ['X509Certificate', new X509Certificate(rootCertificates[0]!), (it: X509Certificate) => it.fingerprint],
  ['BlockList', blockList, (it: net.BlockList) => it.rules],
  ['SocketAddress', new net.SocketAddress({ port: 80 }), (it: net.SocketAddress) => [it.address, it.port]],
  ['RecordableHistogram', histogram, (it: typeof histogram) => it.max],
  ['Histogram', structuredClone(monitorEventLoopDelay()), (it: typeof histogram) => it.count],
  ['Module', new WebAssembly.Module(EMPTY_MODULE), (it: WebAssembly.Module) => WebAssembly.Module.exports(it)],
  [
    'Memory',
    new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true }),
    (it: WebAssembly.Memory) => it.buffer.byteLength,
  ],
];

async function openFile() {
  const file = await open(THIS_FILE);
  onTestFinished(() => file.close());
  return file;
}

describe.each(THREAD_ROUTES)('%s threads', (route) => {
  const send = setUp()[route];
  const move = <T extends Transferable>(item: T) => send([transfer(item, [item])])[0] as T;
  const reasonOf = (value: unknown) => refusalOf(() => send([value])).reason;

  /** Also shows that the refusal comes before anything has moved. */
  function reasonOfMoving(...items: unknown[]): string {
    const beside = new ReadableStream();
    const reason = reasonOf(transfer([beside, ...items], [beside, ...(items as Transferable[])]));
    expect(beside.locked).toBe(false);
    return reason;
  }

  test.each(CLONED)('clones a %s, and its clone', async (name, value, read) => {
    const [first, again] = send(send([value, value])) as [never, never];
    expect([first === again, first === value]).toEqual([true, false]);
    expect((first as object).constructor.name).toBe(name);
    expect(await read(first)).toEqual(await read(value as never));
  });

  test('a shared WebAssembly.Memory stays shared', () => {
    const memory = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
    new Uint8Array((send([memory])[0] as WebAssembly.Memory).buffer)[0] = 9;
    expect(new Uint8Array(memory.buffer)[0]).toBe(9);
  });

  test('refuses a Blob with any part in a file, which another thread could not read', async () => {
    const blob = await openAsBlob(THIS_FILE);
    for (const each of [blob, blob.slice(1), new File(['head', blob], 'a')])
      expect(reasonOf(each)).toMatch(/from a file/);
    expect(await text(move(blob.stream()))).toContain('this very line');
  });

  test("a program's class may have the name of one of Node's", () => {
    class File {
      static module = 'files';
      size = 1;
    }
    expect(send([new File()])).toStrictEqual([new File()]);
    expect(reasonOf(new (class Request {})())).toMatch(/static module/);
  });

  class Upload extends Blob {}
  class Photo extends Blob {
    static module = 'photos';
  }

  test.each<[string, unknown, RegExp]>([
    ['a subclass', new Upload([]), /Upload .* a plain Blob/],
    ['a subclass that has a module', new Photo([]), /extends Blob.*static encode/],
    ['an added field', Object.assign(new Blob([]), { path: '/a' }), /"path" added to this Blob/],
    ['an imitation', Object.create(net.BlockList.prototype), /is not one/],
    ['memory that is not shared', new WebAssembly.Memory({ initial: 1 }), /unless it is shared/],
    ['a monitor of the event loop', monitorEventLoopDelay(), /figures/],
    ['a stream that is not listed', new ReadableStream(), /move it with transfer/],
    ['a WeakMap', new WeakMap(), /send a Map/],
    ['a WeakRef', new WeakRef({}), /deref/],
    ['Headers', new Headers(), /entries/],
    ['URLSearchParams', new URLSearchParams(), /entries/],
    ['FormData', new FormData(), /entries/],
    ['a Request', new Request('http://localhost'), /url, method/],
    ['a Response', new Response(), /status/],
    ['an AbortSignal', AbortSignal.abort(), /with\(\{ signal \}\)/],
    ['a Node stream', Readable.from([]), /toWeb/],
    ['a generator', (function* () {})(), /this Generator .* an array/],
    ['an async generator', (async function* () {})(), /this AsyncGenerator .* ref\.stream in place of ask/],
    ['an iterator', new Map().keys(), /an array/],
    ['a formatter', new Intl.NumberFormat(), /locale and options/],
    ['a TextEncoder', new TextEncoder(), /create one/],
    ['a CompressionStream', new CompressionStream('gzip'), /\.readable and \.writable/],
    [
      'a WebAssembly.Instance',
      new WebAssembly.Instance(new WebAssembly.Module(EMPTY_MODULE)),
      /its WebAssembly\.Module/,
    ],
    ['an HTTP server', createHttpServer(), /expose/],
    ['any other built-in', new FinalizationRegistry(() => {}), /; send plain data$/],
  ])('refuses %s, and says what to do', (_, value, reason) => {
    expect(reasonOf(value)).toMatch(reason);
  });

  test('moves web streams, and moves them on', async () => {
    const { readable, writable } = move(move(new TransformStream<string, string>()));
    const piped = move(move(new Blob(['abc']).stream().pipeThrough(new TextDecoderStream()))).pipeTo(
      move(move(writable)),
    );
    expect(await text(readable)).toBe('abc');
    await piped;
  });

  test('refuses a stream that is locked, has been moved, or would be moved twice', () => {
    const [read, written, gone, whole] = [
      new ReadableStream(),
      new TransformStream(),
      new WritableStream(),
      new TransformStream(),
    ];
    read.getReader();
    written.writable.getWriter();
    move(gone);
    for (const stream of [read, written, gone]) expect(reasonOfMoving(stream)).toMatch(/locked/);
    expect(reasonOfMoving(whole, whole.readable)).toMatch(/one of its sides/);
  });

  test.each<[string, unknown, RegExp]>([
    ['what is cloned', new Blob([]), /leave it out/],
    ['a subclass', new (class Feed extends ReadableStream {})(), /a plain ReadableStream/],
    ['an added field', Object.assign(new ReadableStream(), { size: 1 }), /"size" added/],
    ['a Node stream', Readable.from([]), /toWeb/],
    ['a TLS socket', new TLSSocket(new net.Socket()), /TLSSocket; keep it/],
  ])('refuses to move %s', (_, item, reason) => {
    expect(reasonOfMoving(item)).toMatch(reason);
  });

  test('moves a FileHandle, with its position', async () => {
    const file = await openFile();
    await file.read(Buffer.alloc(7), 0, 7);
    const moved = move(move(file));
    expect(await moved.readFile('utf8')).toMatch(/^\{/);
    await moved.close();
    for (const each of [file, moved]) expect(reasonOfMoving(each)).toMatch(/closed or has been moved/);
  });

  test('refuses a FileHandle that is in use, or is closing', async () => {
    const file = await openFile();
    const reading = file.read();
    expect(reasonOfMoving(file)).toMatch(/in use/);
    const closing = file.close();
    expect(reasonOfMoving(file)).toMatch(/closed/);
    await Promise.all([reading, closing]);
  });

  test('moves a socket if this Node can', async () => {
    const { socket, client } = await acceptedSocket();
    expect(socket.remotePort).toBe(client.localPort);
    expect(reasonOf(socket)).toMatch(MOVES_SOCKETS ? /move it with transfer/ : /cannot move a Socket .* expose/);
    if (!MOVES_SOCKETS) expect(reasonOfMoving(socket)).toMatch(/cannot move a Socket .* expose/);
    (MOVES_SOCKETS ? move(move(socket)) : socket).end('hello');
    expect(await text(client)).toBe('hello');
  });

  test('refuses a socket that has read, has written or is closed, and leaves it as it was', async () => {
    const { socket, client } = await acceptedSocket();
    client.end('hello');
    await once(socket, 'readable');
    for (const each of [socket, client, new net.Socket().destroy()]) {
      expect(reasonOfMoving(each)).toMatch(MOVES_SOCKETS ? /has read and written nothing/ : /cannot move a Socket/);
    }
    expect(await text(socket)).toBe('hello');
  });

  test('moves a server that listens if this Node can', async () => {
    expect(reasonOfMoving(net.createServer())).toMatch(MOVES_SOCKETS ? /not listening/ : /cannot move a Server/);
    const original = await listeningServer();
    const { port } = original.address() as net.AddressInfo;
    const server = MOVES_SOCKETS ? move(move(original)) : original;
    server.on('connection', (socket) => socket.end('hello'));
    expect(await text(net.connect(port, '127.0.0.1'))).toBe('hello');
    server.close();
  });

  test('closeMoved closes what has moved, so that each other end learns of it', async () => {
    const { socket, client } = await acceptedSocket();
    const { port1, port2 } = new MessageChannel();
    const ends: Promise<unknown>[] = [
      once(
        port2.on('message', () => {}),
        'close',
      ),
    ];
    const items: Transferable[] = [await openFile(), port1, new TransformStream()];
    ends.push(new Promise((cancel) => items.push(new ReadableStream({ cancel }))));
    ends.push(new Promise((abort) => items.push(new WritableStream({ abort }))));
    if (MOVES_SOCKETS) {
      items.push(socket, await listeningServer());
      ends.push(once(client.resume(), 'end'));
    }
    const received = send([transfer(items, items)]) as [[FileHandle]];
    const own = await openFile();
    closeMoved([received, own]);
    await own.stat();
    await Promise.all(ends);
    await expect(received[0][0].stat()).rejects.toThrow();
  });

  test('markMoved finds what must move in instances and errors too', () => {
    class Job {
      static module = 'jobs';
      input = new ReadableStream();
    }
    const [job, error] = [new Job(), Object.assign(new Error(), { output: new WritableStream() })];
    send(markMoved([{ job }, error]));
    expect([job.input.locked, error.output.locked]).toEqual([true, true]);
  });
});

test('a thrown value keeps what is cloned, and describes what would have to move', () => {
  const { codec, across } = setUp();
  const [thrown] = across([codec.thrown({ blob: new Blob([]), stream: new ReadableStream() })]);
  expect(thrown).toEqual({ blob: expect.any(Blob), stream: '[ReadableStream]' });
});

test('closeMarked closes only what is listed', async () => {
  const [listed, kept] = [await openFile(), await openFile()];
  closeMarked({ kept, job: transfer({ listed }, [listed, new ArrayBuffer(1)]) });
  await Promise.all([kept.stat(), expect(listed.stat()).rejects.toThrow()]);
});

test('keep takes what is cloned, and refuses what moves', () => {
  const { codec } = setUp();
  expect(codec.keep([new Blob([])])).toEqual([expect.any(Blob)]);
  const stream = new ReadableStream();
  expect(refusalOf(() => codec.keep([transfer(stream, [stream])])).reason).toMatch(/ReadableStream can move only once/);
});

describe('for another process', () => {
  const { packed } = setUp();

  test.each(CLONED)('refuses a %s', (name, value) => {
    expect(refusalOf(() => packed([value])).reason).toMatch(`a ${name} cannot be sent to another member; `);
  });

  test('refuses a stream, listed or not', () => {
    const stream = new ReadableStream();
    const reason = /ReadableStream cannot be sent to another member; send its chunks/;
    expect(refusalOf(() => packed([stream])).reason).toMatch(reason);
    expect(refusalOf(() => packed([transfer({}, [stream])])).reason).toMatch(reason);
    expect(stream.locked).toBe(false);
  });
});
