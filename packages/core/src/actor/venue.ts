import type { Codec } from '@corecast/wire';
import type { Clock } from '../clock.js';
import type { Settings } from '../config/index.js';
import type { RunQueue } from '../dispatch/run-queue.js';
import type { ClassMeter } from '../observe/meters.js';
import type { ActorRef, Router } from './actor-ref.js';
import type { Address } from './address.js';
import type { Asker, Asks } from './asks.js';
import type { Pedigree } from './blueprint.js';
import type { Envelope, Errand, Postmark } from './envelope.js';
import type { Method } from './method.js';
import type { LogLevel, Peers } from './protocol.js';

export type DeadLetterReason =
  | 'stopped'
  | 'unknown-method'
  | 'asker-gave-up'
  | 'undecodable'
  | 'mailbox-full'
  | 'stash-full'
  | 'expired'
  | 'rejected'
  | 'restarted'
  | 'no-routee'
  | 'hop-limit'
  | 'member-lost'
  | 'no-host';

/** Where actors' troubles go: the log and the event stream. */
export interface Reports {
  log(level: LogLevel, fields: object, message: string): void;
  /** Also rejects the ask, with `error`. */
  deadLetter(envelope: Envelope, reason: DeadLetterReason, error?: unknown): void;
  /** A dead letter for an actor that has stopped, for the given cause if it failed. */
  undeliverable(envelope: Envelope, cause: unknown): void;
  /** A handler has thrown a `Rejection`. That is a dead letter if no asker will get it. */
  rejection(envelope: Envelope, error: Error): void;
  highWater(actor: Address, size: number, capacity: number): void;
  failure(actor: Metered, error: unknown, method?: string): void;
}

export interface Metered {
  readonly address: Address;
  /** Its class's. */
  readonly meter: ClassMeter;
}

/** Goes with the messages that are watched. */
export interface Escort {
  /** Whether this message goes unwatched, as most do. If not, it needs a `postmark`. */
  skips(method: Method): boolean;
  /** For a caller that has to do the same with one load less: see `skips` in `observe/sampler.ts`. */
  readonly countdowns: Int32Array;
  postmark(method: Method): Postmark;
  /** For what an actor does that no other has sent it. Undefined if it goes unwatched. */
  ownPostmark(actor: Address, method: Method, errand?: Errand): Postmark | undefined;
  /** Calls `handle`, unless the message is to be dropped. */
  accompany(recipient: Metered, envelope: Envelope, handle: () => void): void;
  /** Runs code of the actor's that is not a message. */
  inHook<T>(actor: Pick<Metered, 'address'>, run: () => T): T;
  /** An instance is about to be built. */
  builds(actor: Metered, args: unknown[], restart: boolean): void;
}

/** The memory of one thread's waiting messages. See `mailbox/mailbox-memory.ts`. */
export interface ThreadMemory {
  /** An estimate, over them all. */
  bytes: number;
  /** A backlog up to this size is neither refused nor reported, and so needs no account. */
  readonly smallBytes: number;
  readonly firstReportBytes: number;
  add(bytes: number): void;
  /** True once each time that they are large, and have doubled. */
  takeReport(): boolean;
  /** Whether a mailbox that holds `held` may take `more`. */
  hasRoom(held: number, more: number): boolean;
  /** Says why a message was refused, and logs that now and then. */
  refusal(actor: string, held: number): string;
}

/** Shows other threads when this one was last between two handlers. See `stage/progress.ts`. */
export interface Progress {
  /** Returns the time. The note is left out if the last is less than `slackMs` old. */
  note(slackMs?: number): number;
}

/** Finds modules' exports by a key that any thread understands. */
export interface Catalog {
  /** The program's main file, which no other thread may load. */
  readonly entryUrl: string | undefined;
  /** @throws if no other thread could load the module; the message says what to change about `what` */
  urlOf(module: unknown, what: string): string;
  /** @throws if no other thread could load the class; the message says what to change */
  classKey(type: abstract new (...args: never[]) => object): string;
  /** @throws likewise */
  exportKey(module: string, exportName: string): string;
  /** The name of the class or the export. */
  nameOf(key: string): string;
  /** What `load` has found. */
  loaded(key: string): unknown;
  /** What `load` has found, or else the class that `classKey` was given. */
  known(key: string): unknown;
  load(key: string): Promise<unknown>;
  /** All exports of a module, by what `urlOf` gave. */
  loadModule(url: string): Promise<Record<string, unknown>>;
}

/** Shows other threads what this one is running, so that they can name it when the thread hangs or dies. */
export interface Beacon {
  /** Returns what was shown before, for `leave`. */
  enter(actor: Address, method: Method): number;
  leave(previous: number): void;
  /** Lists work that awaits. Returns a token for `end`. */
  begin(actor: Address, method: Method): number;
  end(token: number): void;
}

/** What every actor needs of the thread it runs on, real or simulated. */
export interface Venue {
  readonly slot: number;
  readonly settings: Settings;
  readonly clock: Clock;
  readonly queue: RunQueue;
  readonly codec: Codec;
  readonly catalog: Catalog;
  readonly beacon: Beacon;
  readonly peers: Peers;
  readonly asks: Asks;
  readonly reports: Reports;
  readonly memory: ThreadMemory;
  readonly progress: Progress;
  readonly monitor: { meterOf(pedigree: Pedigree): ClassMeter };
  readonly escort: Escort;
  /** The actor whose code is on the stack. It is unknown after an `await`. */
  running: Asker | undefined;
  /** True once the shutdown has cancelled all timers. */
  readonly timersOff: boolean;
  refTo(address: Address, router?: Router): ActorRef;
  /** From 0 to 1. */
  random(): number;
}

/** For a thread that nobody watches. */
export const NO_BEACON: Beacon = { enter: () => 0, leave() {}, begin: () => 0, end() {} };
