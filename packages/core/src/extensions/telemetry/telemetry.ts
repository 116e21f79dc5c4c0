/**
 * Stats, tracing and recording on one thread. Everything that looks at single messages depends on the trace header. By
 * default only sampled messages get one, and are timed. Tracing, the hop limit, message logging and recording give every
 * message one. So a feature that is off costs nothing, and a message that is not sampled pays for one countdown.
 */

import { CorecastError, messageOf } from '../../base/errors.js';
import { isWithin } from '../../base/path.js';
import type { ActorName, Address } from '../../protocol/address.js';
import type { Envelope } from '../../protocol/envelope.js';
import type { TraceHeader } from '../../protocol/headers.js';
import type { Instrumentation, OnHandled } from '../../protocol/instrumentation.js';
import { type Method, TERMINATED } from '../../protocol/method.js';
import { type ActorMetrics, type ActorSource, classNameOf } from '../../protocol/props.js';
import type { Extension } from '../../runtime/extension.js';
import { PoolRegistry, type RegisteredPool } from '../../runtime/pool-registry.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { Conversations } from './conversations.js';
import { type ClassMeter, type LinkMeter, ThreadMeters } from './meters.js';
import { addParts, describePool, PoolWaits, poolAbove } from './pools.js';
import type { MessageContext, Propagation } from './propagation.js';
import { RecentErrors } from './recent-errors.js';
import { Recorder } from './recorder.js';
import { Sampler } from './sampler.js';
import { findMatches, scanActors } from './scan.js';
import type { PoolPart, StatsSource, ThreadSnapshot, TreeMatches } from './snapshot.js';
import type { TreeQuery } from './stats.js';
import type { Span } from './tracing.js';

/** How many stopped actors' classes are remembered, for their dead letters. A guess. */
const REMEMBERED_STOPS = 1024;

/** Dead letters count towards this class when their recipient's class is not known. */
const UNKNOWN_CLASS = '(unknown)';

/** Decides whether a message is handled when its turn comes. A filter that returns false must settle the message. */
export type MessageFilter = (actor: string, envelope: Envelope) => boolean;

export type FailureListener = (failure: { actor: string; method: string | undefined; error: unknown }) => void;

export class Telemetry implements Extension, Instrumentation, StatsSource {
  readonly id = 'telemetry';
  readonly #runtime: ThreadRuntime;
  readonly #meters: ThreadMeters;
  readonly #sampler: Sampler;
  readonly #conversations: Conversations;
  readonly #recentErrors: RecentErrors;
  readonly #registry: PoolRegistry;
  readonly #poolWaits: PoolWaits;
  readonly #propagation: Propagation | undefined;
  readonly #recorder: Recorder | undefined;
  /** The context of each stream's request, in which the stream's later steps run too. */
  readonly #streamContexts = new WeakMap<Envelope, MessageContext>();
  readonly #metersByClassKey = new Map<string, ClassMeter>();
  /** The actors that stopped last, indexed by serial modulo the array's length. */
  #stopped: { creator: number; serial: number; meter: ClassMeter }[] | undefined;
  #filter: MessageFilter | undefined;
  /** For the test kit. Unlike a subscription, it sends nothing, and so changes no run. */
  onFailure: FailureListener | undefined;
  tracesAll: boolean;
  #tracedCount = 0;

  constructor(runtime: ThreadRuntime, meters: SharedArrayBuffer, propagation: Propagation | undefined) {
    const { logsMessages, recording } = runtime.settings.observation;
    this.#runtime = runtime;
    this.#meters = new ThreadMeters(meters);
    this.#sampler = new Sampler(runtime.clock);
    this.#conversations = new Conversations(runtime.clock);
    this.#recentErrors = new RecentErrors(runtime.clock);
    this.#poolWaits = new PoolWaits(runtime.clock);
    this.#registry = PoolRegistry.of(runtime);
    this.#registry.onTaskTimed = (className, method, ms, weight) =>
      this.#meters.methods.forMethod(this.#meters.forClass(className).className, method).recordBusy(ms, weight);
    this.#propagation = propagation;
    this.#recorder = recording && new Recorder(runtime, recording);
    this.tracesAll = propagation !== undefined || logsMessages || recording !== undefined;
    runtime.messenger.instrumentation = this;
  }

  /** For the test kit's replay. It ends recording, since the recorded run's config would append to the replayed file. */
  setFilter(filter: MessageFilter): void {
    this.#recorder?.close();
    this.#filter = filter;
    this.tracesAll = true;
    this.#sampler.sampleNext();
  }

  close(): void {
    this.#recorder?.close();
  }

  // At the sender.

  shouldTrace(method: Method): boolean {
    return this.#sampler.isDue(method);
  }

  trace(envelope: Envelope): void {
    const { clock, thread, messenger } = this.#runtime;
    const { to, method, self } = envelope;
    const isFromSelf = self !== undefined || method === TERMINATED;
    // A piped promise continues its handler's chain without a hop. A timer or a `TERMINATED` starts a new chain.
    const current = isFromSelf && !self?.reportable ? undefined : this.#propagation?.current;
    envelope.ensureHeaders().trace = {
      sentAt: clock.now(),
      weight: this.tracesAll ? this.#sampler.takeAll(method) : this.#sampler.take(method),
      thread,
      number: ++this.#tracedCount,
      sender: isFromSelf ? to.path : (messenger.currentActor?.path ?? current?.actor),
      cause: current?.message,
      hops: this.#propagation && (current?.hops ?? 0) + (isFromSelf ? 0 : 1),
      context: isFromSelf && current === undefined ? undefined : this.#propagation?.tracing?.capture(current?.trace),
    };
  }

  // At the recipient.

  starting(actor: ActorName, { className }: ActorMetrics, args: unknown[], restart: boolean): void {
    this.#recentErrors.noteStart(actor, restart);
    this.#recorder?.recordStart(actor.path, className, args, restart);
  }

  aroundHook<T>({ path }: ActorName, run: () => T): T {
    return this.#propagation === undefined ? run() : this.#propagation.run(newChain(path), run);
  }

  aroundMessage(address: Address, meter: ClassMeter, envelope: Envelope, handle: (done: OnHandled) => void): void {
    const { clock, directory } = this.#runtime;
    const actor = address.path;
    const headers = envelope.headers!;
    const trace = headers.trace!;
    // An actor below `/system`, such as the journal, batches the work of many senders, so it joins no chain.
    const isSystem = isWithin(actor, '/system');
    if (this.#filter?.(actor, envelope) === false || (!isSystem && this.#dropIfOverHopLimit(actor, envelope))) return;

    const dequeuedAt = clock.now();
    const waitedMs = Math.max(0, dequeuedAt - trace.sentAt);
    meter.recordWaiting(waitedMs, trace.weight);
    this.#conversations.add(actor, envelope.method.name, trace, dequeuedAt);
    const cell = directory.find(address);
    const runsTasks = this.#poolAt(address)?.router === 'tasks';
    const pool = runsTasks ? actor : cell && poolAbove(cell);
    if (pool !== undefined && envelope.self === undefined) this.#poolWaits.add(pool, waitedMs, trace.weight);
    const methodMeter = this.#meters.methods.forMethod(meter.className, envelope.method.name);
    methodMeter.countSample();
    const stream = envelope.self?.stepOf;
    const isObserved = this.tracesAll && !isSystem && stream === undefined;
    const span = isObserved ? this.#observe(actor, meter, envelope, waitedMs) : undefined;
    const done: OnHandled = (failure) => {
      meter.recordHandling(clock.now() - startedAt, trace.weight);
      if (span !== undefined) this.#guardTracer(() => span.end(failure));
    };
    // The clock is read again, since the lines above seldom run and can take longer than a handler.
    const startedAt = clock.now();
    if (this.#propagation === undefined) {
      handle(done);
    } else {
      let context = isSystem ? newChain(actor) : stream && this.#streamContexts.get(stream);
      context ??= { actor, message: messageId(trace), hops: trace.hops!, trace: span?.context };
      if (headers.window > 0) this.#streamContexts.set(envelope, context);
      this.#propagation.run(context, () => handle(done));
    }
    // A task is timed on its own thread.
    if (!runsTasks) methodMeter.recordBusy(clock.now() - startedAt, trace.weight);
  }

  #poolAt({ creator, serial }: ActorName): RegisteredPool | undefined {
    return creator === this.#runtime.thread ? this.#registry.pools.get(serial) : undefined;
  }

  #dropIfOverHopLimit(actor: string, envelope: Envelope): boolean {
    const { settings, reporter } = this.#runtime;
    const { hopLimit } = settings.observation;
    const { hops = 0, sender } = envelope.headers!.trace!;
    if (hops <= hopLimit) return false;
    const message =
      `${envelope.method.name}() from ${sender} to ${actor} is dropped: it follows from a chain of ${hopLimit} ` +
      'messages, which may be a loop (corecast.hop-limit)';
    reporter.deadLetter(envelope, 'hop-limit', envelope.awaited && new CorecastError('HOP_LIMIT', message));
    return true;
  }

  /** Records, traces and logs the message, as far as the config asks. */
  #observe(receiver: string, meter: ClassMeter, envelope: Envelope, waitedMs: number): Span | undefined {
    const { settings, reporter } = this.#runtime;
    const trace = envelope.headers!.trace!;
    const { sender, cause, hops, context } = trace;
    const [id, method] = [messageId(trace), envelope.method.name];
    this.#recorder?.recordMessage(receiver, envelope);
    const span = this.#guardTracer(() =>
      this.#propagation?.tracing?.startSpan(`${meter.className}.${method}`, context, {
        'messaging.system': 'corecast',
        'messaging.operation.type': 'process',
        'messaging.operation.name': method,
        'messaging.destination.name': receiver,
        'messaging.message.id': id,
        'corecast.sender': sender,
        'corecast.hops': hops,
        'corecast.waited_ms': waitedMs,
      }),
    );
    if (settings.observation.logsMessages) {
      const fields = Object.entries({ id, sender, receiver, method, cause, hops, traceId: span?.traceId });
      const defined = Object.fromEntries(fields.filter(([, value]) => value !== undefined));
      reporter.log('info', defined, `${method}() to ${receiver}`);
    }
    return span;
  }

  /** The SDK runs the program's samplers and processors, whose errors must not kill the thread. */
  #guardTracer<T>(trace: () => T): T | undefined {
    try {
      return trace();
    } catch (err) {
      this.#runtime.reporter.log('error', { err }, `The tracer threw: ${messageOf(err)}`);
      return undefined;
    }
  }

  // Counters.

  metricsFor(source: ActorSource): ClassMeter {
    let meter = typeof source === 'string' ? this.#metersByClassKey.get(source) : undefined;
    if (meter === undefined) {
      meter = this.#meters.forClass(classNameOf(source, this.#runtime.loader));
      if (typeof source === 'string') this.#metersByClassKey.set(source, meter);
    }
    return meter;
  }

  openLink(slot: number): LinkMeter {
    return this.#meters.openLink(slot);
  }

  stopped(actor: ActorName, meter: ClassMeter): void {
    const { creator, serial } = actor;
    this.#recentErrors.noteStop(actor);
    if (this.#poolAt(actor) !== undefined) this.#registry.pools.delete(serial);
    this.#stopped ??= Array.from({ length: REMEMBERED_STOPS }, () => ({ creator, serial, meter }));
    // The entry is overwritten, since a new one would live just long enough to be promoted to the old generation.
    const entry = this.#stopped[serial % REMEMBERED_STOPS]!;
    entry.creator = creator;
    entry.serial = serial;
    entry.meter = meter;
  }

  failed(actor: string, meter: ClassMeter, method: string | undefined, error: unknown): void {
    this.#countFailure(actor, meter, method, error);
    this.onFailure?.({ actor, method, error });
  }

  #countFailure(actor: string, meter: ClassMeter, method: string | undefined, error: unknown): void {
    meter.countFailure();
    this.#recentErrors.addFailure(actor, meter.className, method, error);
  }

  /** Counts the failure of an extension's actor that was running on a lost thread. A parent reports any other actor's. */
  lostWithThread(actor: Pick<Address, 'id' | 'path'>, method: string, error: Error): void {
    const meter = this.#extensionMeterAt(actor);
    if (meter !== undefined) this.#countFailure(actor.path, meter, method, error);
  }

  deadLetter({ to, method, headers }: Envelope, reason: string): void {
    const meter = this.#meterAt(to);
    // A sampled message's sender is left out, or its dead letter would not be counted with the unsampled ones.
    const sender = headers?.trace?.hops === undefined ? undefined : headers.trace.sender;
    meter.countDeadLetter();
    this.#recentErrors.addDeadLetter(to.path, meter.className, method.name, reason, sender);
  }

  #meterAt(address: Address): ClassMeter {
    const stopped = this.#stopped?.[address.serial % REMEMBERED_STOPS];
    return (
      this.#extensionMeterAt(address) ??
      (stopped && address.is(stopped.creator, stopped.serial) ? stopped.meter : undefined) ??
      (this.#runtime.directory.find(address)?.metrics as ClassMeter | undefined) ??
      this.#meters.forClass(UNKNOWN_CLASS)
    );
  }

  #extensionMeterAt(address: Pick<Address, 'id' | 'path'>): ClassMeter | undefined {
    const className = this.#runtime.extensions.first((each) => each.classNameAt?.(address));
    return className === undefined ? undefined : this.#meters.forClass(className);
  }

  // The main thread's queries.

  async snapshot(): Promise<ThreadSnapshot> {
    const runtime = this.#runtime;
    this.#sampler.sampleNext();
    // The loop's heartbeat then shows that the thread has answered, even before the answer is read.
    runtime.queue.wake();
    const scan = await scanActors(runtime);
    return {
      ...scan,
      ...this.#readPools(scan.poolParts),
      ...runtime.heap(),
      ...this.#recentErrors.read(),
      overflowBytes: runtime.peers.poller.backlogBytes,
      conversations: this.#conversations.busiest,
    };
  }

  /** Adds to what the scan has found of the routees. */
  #readPools(parts: Map<string, PoolPart>): Pick<ThreadSnapshot, 'pools' | 'taskThreads'> {
    const add = (pool: string, part: Partial<PoolPart>) => parts.set(pool, addParts(parts.get(pool), part));
    const [pools, taskThreads] = [[...this.#registry.pools.values()], this.#registry.readTaskThreads()];
    for (const { address } of pools) add(address.path, { queued: this.#runtime.directory.find(address)?.queued ?? 0 });
    for (const { actor, task } of taskThreads.running) add(actor, { size: 1, busy: Number(task !== undefined) });
    this.#poolWaits.addTo(parts);
    return { pools: pools.map(describePool), taskThreads };
  }

  queryTree(query: TreeQuery): Promise<TreeMatches> {
    return findMatches(this.#runtime, query);
  }
}

function messageId({ thread, number }: TraceHeader): string {
  return `${thread}-${number}`;
}

function newChain(actor: string): MessageContext {
  return { actor, message: undefined, hops: 0, trace: undefined };
}
