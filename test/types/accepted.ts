/** Calls that work at run time, and that the checks of refusals.ts must let through. */
import type { KeyObject, webcrypto, X509Certificate } from 'node:crypto';
import type { FileHandle } from 'node:fs/promises';
import type { BlockList, Server, Socket, SocketAddress } from 'node:net';
import type { RecordableHistogram } from 'node:perf_hooks';
import type { MessagePort } from 'node:worker_threads';
import {
  Actor,
  type ActorContext,
  type ActorSystem,
  type DeadLetter,
  type Ref,
  type Rejection,
  type Sendable,
  type ServiceKey,
  type SystemStats,
} from 'corecast';
import { expectTypeOf } from 'vitest';
import type { Counter } from './actors.js';

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

interface Tree {
  parent?: Tree;
  children: Tree[];
  byName: Map<string, Tree>;
}

/** Each level has new types, so only a limit on the depth ends it. */
interface Growing<T> {
  value: T;
  list?: Growing<T[]>;
  boxed?: Growing<{ value: T }>;
}

declare const brand: unique symbol;

declare class Point {
  x: number;
  get angle(): number;
  length(): number;
  plus(other: Point): Point;
  map<T>(convert: (x: number) => T): T;
  with<Args extends unknown[]>(...args: Args): Point;
  scale(): Point;
  scale(factor: number): Point;
  isOrigin(): this is { x: 0 };
  equals(other: unknown): other is Point;
  [Symbol.iterator](): Iterator<number>;
}

/** Its `static encode` says what is sent. */
declare class Money {
  private cents;
  format: (locale: string) => string;
}

interface Everything {
  json: Json;
  tree: [Tree, Growing<number>];
  union: { kind: 'a'; a: number } | { kind: 'b'; b: [string, Date?] } | null;
  brands: [string & { readonly [brand]: true }, { id: number; readonly [brand]: (id: number) => void }];
  classes: [Point, Point[], Money];
  builtIns: [Date, RegExp, URL, Error, AggregateError, Rejection, Set<string>, ReadonlyMap<string, Point>];
  bytes: [Buffer, Float64Array, DataView, ArrayBuffer, SharedArrayBuffer, Blob, File];
  cloned: [KeyObject, webcrypto.CryptoKey, X509Certificate, BlockList, SocketAddress, RecordableHistogram];
  moved: [MessagePort, ReadableStream<string>, WritableStream, TransformStream, FileHandle, Socket, Server];
  own: [Ref, Ref<Counter>, ServiceKey<Counter>, DeadLetter, SystemStats];
  // biome-ignore lint/suspicious/noExplicitAny: that is what is tested
  open: [unknown, any, object, Record<string, unknown>, { value: any }];
}

type Echo = { [K in keyof Everything]: (value: Everything[K]) => Everything[K] };

export async function inBothDirections({ ask }: Ref<Echo>, all: Everything): Promise<Everything> {
  return {
    json: await ask.json(all.json),
    tree: await ask.tree(all.tree),
    union: await ask.union(all.union),
    brands: await ask.brands(all.brands),
    classes: await ask.classes(all.classes),
    builtIns: await ask.builtIns(all.builtIns),
    bytes: await ask.bytes(all.bytes),
    cloned: await ask.cloned(all.cloned),
    moved: await ask.moved(all.moved),
    own: await ask.own(all.own),
    open: await ask.open(all.open),
  };
}

declare class Shapes extends Actor {
  move(point: Point, by?: number): Point;
  isPoint(value: unknown): value is Point;
  // biome-ignore lint/suspicious/noExplicitAny: that is what is tested
  parse(text: any): any;
  body(): ReadableStream<string>;
  fail(): never;
  lines(): AsyncGenerator<string>;
  closure(): () => void;
}

export function methodsOfAnActor(shapes: Ref<Shapes>, readonly: Ref<Readonly<Shapes>>, point: Point) {
  expectTypeOf(shapes.ask.move(point)).toEqualTypeOf<Promise<Point>>();
  shapes.map.move([point], { args: [1] });
  shapes.ask.isPoint(1);
  shapes.ask.parse('1');
  shapes.ask.body();
  shapes.ask.fail();
  readonly.ask.move(point);
  shapes satisfies Ref<{ move(point: Point): Point; lines(): AsyncIterable<string>; closure(): unknown }>;
}

export function fieldsOfAnExposedObject(system: ActorSystem) {
  class Output {
    write = (line: string) => line.length;
  }
  system.expose(new Output()).ask.write('a');
}

interface Box<T> {
  put(value: T): void;
  putAll(values: { items: T[] }): void;
  take(): T;
  all(): AsyncGenerator<T>;
}

export async function genericWrapper<T>(box: Ref<Box<T>>, value: T): Promise<T> {
  box.tell.put(value);
  await box.push.putAll({ items: [value] });
  box.map.put([value]);
  box.stream.all();
  return (await box.ask.take()) as T;
}

export function checkedWrapper<T>(box: Ref<Box<T>>, value: T & Sendable<T>) {
  box.tell.put(value);
}

export function callsOfCheckedWrapper(numbers: Ref<Box<number>>, callbacks: Ref<Box<() => void>>) {
  checkedWrapper(numbers, 1);
  // @ts-expect-error "A function cannot be sent"
  checkedWrapper(callbacks, () => {});
}

export abstract class Base<Self> extends Actor<Self> {
  me(): Ref<Self> {
    return this.ctx.self;
  }
}

export class InferredFromItself extends Actor<InferredFromItself> {
  first() {
    return this.ctx.self.ask.second();
  }

  second() {
    return 1;
  }

  again() {
    return this.ctx.timers.once('key', 1).first();
  }

  repeat(times: number) {
    this.ctx.self.tell.repeat(times - 1);
    return times;
  }
}

export class WithoutSelf extends Actor {
  run(helper: (ctx: ActorContext, self: Ref, any: Actor) => void, counter: Counter) {
    helper(this.ctx, this.ctx.self, counter);
    this.ctx.become({ run: 'stash' });
  }
}

declare class Cache extends Actor {
  first<T>(items: T[]): T;
  find(id: number): string;
  find(name: string): number;
}

export function whatTypeScriptCannotExpress({ ask }: Ref<Cache>) {
  expectTypeOf(ask.first([1])).toEqualTypeOf<Promise<unknown>>();
  expectTypeOf(ask.find).toEqualTypeOf<(name: string) => Promise<number>>();
}
