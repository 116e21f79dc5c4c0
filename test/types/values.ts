import type { KeyObject } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import type { Server, Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type * as web from 'node:stream/web';
import { type Ref, transfer } from 'corecast';
import { expectTypeOf } from 'vitest';
import type { Counter, Line } from './actors.js';

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
type Cents = number & { readonly unit: 'cents' };

interface Store {
  lines(lines: readonly Line[], pair: [string, number]): void;
  builtIns(date: Date, map: Map<string, Line>, bytes: Buffer, error: Error, url: URL): void;
  refs(counter: Ref<Counter>, options: { replyTo: Ref<Store> }): void;
  json(value: Json): void;
  pay(amount: Cents): void;
  anything(value: unknown): void;
  bytes(bytes: Uint8Array): void;
}

export function valuesThatTravel(store: Ref<Store>, counter: Ref<Counter>, json: Json, cents: Cents) {
  store.tell.lines([{ sku: 'a', quantity: 1 }], ['a', 1]);
  store.tell.builtIns(new Date(), new Map(), Buffer.alloc(1), new RangeError(), new URL('file:///'));
  store.tell.refs(counter, { replyTo: store });
  store.tell.json(json);
  store.tell.json({ a: [{ b: [{ c: [{ d: [1, null] }] }] }] });
  store.tell.pay(cents);
  store.tell.anything({ a: 1 });
  // @ts-expect-error a field is missing
  store.tell.lines([{ sku: 'a' }], ['a', 1]);
  // @ts-expect-error a ref of another actor
  store.tell.refs(store, { replyTo: store });
  // @ts-expect-error the brand is kept
  store.tell.pay(1);
}

export function transferKeepsTheType(store: Ref<Store>, bytes: Uint8Array<ArrayBuffer>) {
  expectTypeOf(transfer(bytes, [bytes.buffer])).toEqualTypeOf<Uint8Array<ArrayBuffer>>();
  store.tell.bytes(transfer(bytes, [bytes.buffer]));
}

interface Uploads {
  cloned(file: File, options: { blob: Blob; key: KeyObject }): void;
  moved(job: { body: ReadableStream<Uint8Array>; file: FileHandle; socket: Socket }): void;
}

export function nodeObjectsTravel({ tell }: Ref<Uploads>, key: KeyObject, file: FileHandle, socket: Socket) {
  tell.cloned(new File([], 'a'), { blob: new Blob([]), key });
  const body = new ReadableStream<Uint8Array>();
  tell.moved(transfer({ body, file, socket }, [body, file, socket]));
}

export function whatTransferLists(server: Server, stream: web.ReadableStream<string>, readable: Readable) {
  transfer({}, [server, stream, new WritableStream<string>(), new TransformStream<string, number>()]);
  // @ts-expect-error a Blob is cloned
  transfer({}, [new Blob([])]);
  // @ts-expect-error a Node stream cannot move
  transfer({}, [readable]);
}

interface Callbacks {
  direct(callback: () => void): void;
  optional(name: string, callback?: () => void): void;
  either(value: string | (() => string)): void;
  inArray(callbacks: (() => void)[]): void;
  inObject(options: { retry: { onError: () => void } }): void;
  symbol(key: symbol): void;
}

export function valuesThatDoNot({ tell, ask }: Ref<Callbacks>, callback: () => string) {
  tell.optional('a name');
  tell.either('text');
  // @ts-expect-error a function
  tell.direct(callback);
  // @ts-expect-error a function
  ask.direct(callback);
  // @ts-expect-error a function
  tell.optional('a name', callback);
  // @ts-expect-error a function
  tell.either(callback);
  // @ts-expect-error a function in an array
  tell.inArray([callback]);
  // @ts-expect-error a function in an object
  tell.inObject({ retry: { onError: callback } });
  // @ts-expect-error a symbol
  tell.symbol(Symbol());
}
