/** Calls that would fail at run time. After `@ts-expect-error`, the text in quotes must be in the compiler's error. */
import { Actor, type ActorSystem, currentCall, type Ref, type StoredTell } from 'corecast';
import type { Counter } from './actors.js';

interface Job {
  id: number;
  onProgress: (percent: number) => void;
}

interface Options {
  retries: number;
  onError?(): void;
}

interface Task {
  run(): void;
}

declare class Point {
  x: number;
  length(): number;
}

declare class Worker extends Actor<Worker> {
  constructor(job?: Job);
  field: (amount: number) => number;
  readonly constant: () => number;
  optional?: () => void;
  get getter(): () => void;
  generatorField: (count: number) => AsyncGenerator<number>;
  lines(count: number): AsyncGenerator<string>;
  iterable(): Promise<AsyncIterable<string>>;
  callback(callback: () => void): void;
  job(job: Job): void;
  options(options: Options): void;
  task(task: Task): void;
  nested(value: { jobs: Map<string, Job[]> }): void;
  set(callbacks: Set<() => void>): void;
  promise(value: { later: Promise<number> }): void;
  // biome-ignore lint/complexity/noBannedTypes: that is what is tested
  anyFunction(callback: Function): void;
  signal(signal: AbortSignal): void;
  closure(input: number): () => void;
  handle(): Promise<{ close(): void }>;
  nextJob(): Job | undefined;
  jobs(): AsyncGenerator<Job>;
  numbers(): Generator<number>;
  notify(counter: Ref<Counter>): void;
  wrapped(value: { to: Ref<Counter>[] }): void;
  point(point: Point): void;
  url(url: URL): void;
  data(value: { at: Date; tags: Set<string>; bytes: Buffer; counts: Map<string, bigint>; to?: Ref }): void;
}

export function generators({ tell, ask, push, map, stream }: Ref<Worker>) {
  stream.lines(1);
  stream.iterable();
  // @ts-expect-error "Use ref.stream"
  ask.lines(1);
  // @ts-expect-error "Use ref.stream"
  tell.lines(1);
  // @ts-expect-error "Use ref.stream"
  push.lines(1);
  // @ts-expect-error "Use ref.stream"
  map.lines([1]);
  // @ts-expect-error "use ref.stream"
  ask.iterable();
}

export function fields(ref: Ref<Worker>) {
  // @ts-expect-error "Make it a method"
  ref.ask.field(1);
  // @ts-expect-error "Make it a method"
  ref.tell.field(1);
  // @ts-expect-error "Make it a method"
  ref.push.field(1);
  // @ts-expect-error "Make it a method"
  ref.map.field([1]);
  // @ts-expect-error "Make it a method"
  ref.stream.generatorField(1);
  // @ts-expect-error "Make it a method"
  ref.ask.constant();
  // @ts-expect-error "Make it a method"
  ref.ask.optional();
  // @ts-expect-error "Make it a method"
  ref.ask.getter();
}

export function inArguments(system: ActorSystem, { tell, ask, push, map }: Ref<Worker>, job: Job) {
  tell.options({ retries: 1 });
  // @ts-expect-error "A function cannot be sent. Send data, or a ref from expose({ method })"
  tell.callback(() => {});
  // @ts-expect-error "A function cannot be sent"
  ask.job(job);
  // @ts-expect-error "A function cannot be sent"
  push.job({ id: 1, onProgress() {} });
  // @ts-expect-error "A function cannot be sent"
  map.job([job]);
  // @ts-expect-error "A function cannot be sent"
  tell.options({ retries: 1, onError() {} });
  // @ts-expect-error "A function cannot be sent"
  tell.task({ run() {} });
  // @ts-expect-error "A function cannot be sent"
  ask.point({ x: 1, length: () => 1 });
  // @ts-expect-error "A function cannot be sent"
  tell.nested({ jobs: new Map([['a', [job]]]) });
  // @ts-expect-error "A function cannot be sent"
  tell.set(new Set([() => {}]));
  // @ts-expect-error "A function cannot be sent"
  tell.anyFunction(() => {});
  // @ts-expect-error "Await it first"
  tell.promise({ later: Promise.resolve(1) });
  // @ts-expect-error "Use ref.with({ signal })"
  tell.signal(AbortSignal.abort());
  // @ts-expect-error "A function cannot be sent"
  system.spawn(Worker, { args: [job] });
  // @ts-expect-error a function
  system.pool(Worker, { args: [job] });
  // @ts-expect-error "A function cannot be sent"
  currentCall().progress(job);
}

export function inReplies({ tell, ask, map, stream }: Ref<Worker>) {
  tell.closure(1);
  // @ts-expect-error "In the reply: A function cannot be sent"
  ask.closure(1);
  // @ts-expect-error "In the reply: A function cannot be sent"
  map.closure([1]);
  // @ts-expect-error "In the reply: A function cannot be sent"
  ask.handle();
  // @ts-expect-error "In the reply: A function cannot be sent"
  ask.nextJob();
  // @ts-expect-error "In the reply: A function cannot be sent"
  stream.jobs();
  // @ts-expect-error "Send an array"
  ask.numbers();
}

interface Functions {
  lines: () => AsyncGenerator<string>;
  job: (job: Job) => void;
  closure: () => () => void;
}

declare class Entity extends Actor {
  constructor(id: string);
  field: (amount: number) => void;
}

export function everyKindOfRef(system: ActorSystem, functions: Functions, job: Job) {
  // @ts-expect-error "Use ref.stream"
  system.pool<Functions>('file:///a.js').ask.lines();
  // @ts-expect-error "A function cannot be sent"
  system.tasks<Functions>('file:///a.js').ask.job(job);
  // @ts-expect-error "In the reply"
  system.expose(functions).ask.closure();
  // @ts-expect-error "Make it a method"
  system.entity(Entity, 'a').ask.field(1);
}

export class Timed extends Actor<Timed> {
  field = (_amount: number) => {};

  job(job: Job) {
    // @ts-expect-error "A function cannot be sent"
    this.ctx.timers.once('key', 1).job(job);
    // @ts-expect-error "Make it a method"
    this.ctx.timers.every('key', 1).field(1);
    // @ts-expect-error "A function cannot be sent"
    this.ctx.progress({ job });
  }

  detached() {
    return this.ctx.detach(Promise.resolve(() => {}));
  }

  other(ref: Ref<Timed>) {
    // @ts-expect-error "In the reply"
    ref.ask.detached();
  }
}

export function storedMessages(stored: StoredTell<Worker>, counter: Ref<Counter>, point: Point, job: Job) {
  stored.data({ at: new Date(), tags: new Set(['a']), bytes: Buffer.alloc(1), counts: new Map() });
  // @ts-expect-error "A ref cannot be stored. Store the id of its entity, or its path"
  stored.notify(counter);
  // @ts-expect-error "A ref cannot be stored"
  stored.wrapped({ to: [counter] });
  // @ts-expect-error "Store plain data"
  stored.point(point);
  // @ts-expect-error "Store plain data"
  stored.url(new URL('file:///'));
  // @ts-expect-error "A function cannot be sent"
  stored.job(job);
}

export class Forgetful extends Actor {
  tick(other: (ref: Ref<{ tick(): void }>) => void) {
    // @ts-expect-error "class Cart extends Actor<Cart>"
    this.ctx.self.tell.tick();
    // @ts-expect-error "class Cart extends Actor<Cart>"
    this.ctx.timers.once('key', 1).tick();
    // @ts-expect-error "class Cart extends Actor<Cart>"
    other(this.ctx.self);
  }
}
