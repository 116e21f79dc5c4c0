import type { Codec } from '@corecast/wire';
import { type AnyMapOptions, checkMapArguments } from '../api/map-options.js';
import type { SendOptions } from '../api/send-options.js';
import type { Clock } from '../base/clock.js';
import { currentContextValues } from '../base/context-values.js';
import { CorecastError } from '../base/errors.js';
import { interruptible } from '../base/interrupts.js';
import type { Settings } from '../config/index.js';
import type { Address } from '../protocol/address.js';
import type { BatchReply } from '../protocol/batch.js';
import { Envelope } from '../protocol/envelope.js';
import { NO_INSTRUMENTATION } from '../protocol/instrumentation.js';
import type { Method } from '../protocol/method.js';
import type { Peers } from '../protocol/peer.js';
import { mapReplies } from './map/map-replies.js';
import type { MapTarget } from './map/map-window.js';
import type { AskOptions, PendingAsks, Sender } from './pending-asks.js';
import { askWithProgress } from './progress.js';
import { type RefRoute, slotsBehind } from './ref-route.js';
import { messageRefusal } from './refusals.js';
import { consumeStream } from './stream-consumer.js';
import type { ValueCodecs } from './value-codecs.js';

export interface RefOptions extends SendOptions {
  readonly route?: RefRoute | undefined;
  /** Sees each message just before it is sent. */
  readonly onSend?: (envelope: Envelope) => void;
}

/** The verbs of one thread's refs. Each puts the call into an envelope, and gives that to a route. */
export class Messenger {
  /** The same object for all refs of one system that can meet on a thread. */
  readonly system: object;
  /** The actor whose code is on the stack. It is unknown after an `await`. */
  currentActor: Sender | undefined;
  /** How many messages this thread's refs have sent, modulo 2³⁰. */
  sent = 0;
  instrumentation = NO_INSTRUMENTATION;
  /** Stops the actors behind a ref that is disposed of. The runtime sets it. */
  stopOwned!: (ref: { readonly address: Address; readonly route: RefRoute | undefined }) => Promise<void>;
  readonly #peers: Peers;
  readonly #asks: PendingAsks;
  readonly #codecs: ValueCodecs;
  readonly #clock: Clock;
  readonly #settings: Settings;

  constructor(system: object, peers: Peers, asks: PendingAsks, codecs: ValueCodecs, clock: Clock, settings: Settings) {
    this.#codecs = codecs;
    this.system = system;
    this.#peers = peers;
    this.#asks = asks;
    this.#clock = clock;
    this.#settings = settings;
  }

  tell(to: Address, method: Method, args: unknown[], options: RefOptions | undefined): void {
    const envelope = this.#envelope(to, method, args, options);
    (options?.route ?? this.#peers.at(to.slot)).send(envelope);
  }

  ask(
    to: Address,
    method: Method,
    args: unknown[],
    options: RefOptions | undefined,
    sender?: Sender,
  ): Promise<unknown> {
    if (this.currentActor?.isAt(to)) return Promise.reject(selfAskError(to, method));
    const envelope = this.#envelope(to, method, args, options);
    if (options?.timeout !== undefined && options.timeout !== Infinity) {
      // The recipient learns of the deadline, so as not to begin on what it cannot finish in time.
      const headers = envelope.ensureHeaders();
      headers.timeoutMs = options.timeout;
      headers.deadline = this.#clock.now() + options.timeout;
    }
    if (options?.onProgress !== undefined)
      return askWithProgress(
        this.#asks,
        envelope,
        askOptions(options),
        sender ?? this.currentActor,
        options.onProgress,
      );
    return this.#asks.send(envelope, options && askOptions(options), sender ?? this.currentActor);
  }

  /** Unless the ref has a timeout, only the mailbox's applies. */
  push(to: Address, method: Method, args: unknown[], options: RefOptions = {}, sender?: Sender): Promise<unknown> {
    const envelope = this.#envelope(to, method, args, options);
    envelope.ensureHeaders().push = true;
    return this.#asks.send(envelope, askOptions(options, Infinity), sender ?? this.currentActor);
  }

  stream(
    to: Address,
    method: Method,
    args: unknown[],
    options: RefOptions = {},
    sender?: Sender,
  ): AsyncIterable<unknown> {
    if (this.currentActor?.isAt(to)) throw selfAskError(to, method);
    const envelope = this.#envelope(to, method, args, options);
    const headers = envelope.ensureHeaders();
    headers.window = this.#settings.streamWindow;
    headers.windowBytes = this.#settings.streamWindowBytes;
    const items = consumeStream(this.#asks, envelope, askOptions(options), sender ?? this.currentActor);
    return interruptible(items, () =>
      this.#asks.giveUp(envelope.askId, new DOMException('The reader has left', 'AbortError')),
    );
  }

  map(
    to: Address,
    method: Method,
    inputs: unknown,
    mapOptions: AnyMapOptions = {},
    options: RefOptions = {},
    sender = this.currentActor,
  ): AsyncIterable<unknown> {
    if (this.currentActor?.isAt(to)) throw selfAskError(to, method);
    checkMapArguments(inputs, mapOptions);
    const { args = [] } = mapOptions;
    const { route, timeout = Infinity, ttl = Infinity, onProgress } = options;
    const contextValues = currentContextValues();
    const isTimed = timeout !== Infinity || ttl !== Infinity;
    // What applies to each message must apply to each input.
    const mayBatch = !isTimed && !onProgress && !this.instrumentation.tracesAll;
    const codec = this.#codecs.forAll(slotsBehind({ address: to, route }));
    const connect = (signal: AbortSignal): MapTarget => {
      const takesBatches = mayBatch && route?.takesBatches === true;
      const onSend = (envelope: Envelope): void => {
        const headers = envelope.ensureHeaders();
        headers.mapped = true;
        headers.batch = takesBatches;
        headers.contextValues = contextValues;
        options.onSend?.(envelope);
      };
      const callOptions = { ...options, signal, onSend };
      const ask = (first: unknown): Promise<unknown> => this.ask(to, method, [first, ...args], callOptions, sender);
      return {
        routees: route?.parallelism ?? (isTimed ? 1 : this.#settings.cores),
        isTimed,
        maxCalls: route?.maxQueue ?? Infinity,
        takesBatches,
        ask,
        askBatch: (list) => ask(list) as Promise<BatchReply>,
        copy: (input) => copyInput(codec, to, method, input),
        copiedBytes: () => codec.lastBytes,
      };
    };
    return mapReplies(connect, this.#clock, inputs, mapOptions, options.signal);
  }

  #envelope(to: Address, method: Method, args: unknown[], options: RefOptions | undefined): Envelope {
    const envelope = new Envelope(to, method, args);
    this.sent = (this.sent + 1) & 0x3fffffff;
    if (options !== undefined) this.#applyOptions(envelope, options);
    const contextValues = currentContextValues();
    if (contextValues !== undefined) envelope.ensureHeaders().contextValues = contextValues;
    options?.onSend?.(envelope);
    if (this.instrumentation.shouldTrace(method)) this.instrumentation.trace(envelope);
    return envelope;
  }

  #applyOptions(envelope: Envelope, { priority, ttl, hashKey }: RefOptions): void {
    if (priority !== undefined) envelope.ensureHeaders().priority = priority;
    if (ttl !== undefined) envelope.ensureHeaders().expiresAt = this.#clock.now() + ttl;
    if (hashKey !== undefined) envelope.ensureHeaders().hashKey = String(hashKey);
  }
}

function copyInput(codec: Codec, to: Address, method: Method, input: unknown): unknown {
  try {
    return codec.copy([input])[0];
  } catch (error) {
    throw messageRefusal(new Envelope(to, method, []), error);
  }
}

function askOptions({ timeout, signal, route }: RefOptions, defaultTimeout?: number): AskOptions {
  return { timeout: timeout ?? route?.timeout ?? defaultTimeout, signal, route };
}

function selfAskError({ path }: Address, { name }: Method): Error {
  const why = `${path} cannot ask itself ${name}(): it would wait for its own handler. Call the method, or tell`;
  return new CorecastError('SELF_ASK', why);
}
