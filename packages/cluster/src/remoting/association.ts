import { type Member, MemberLostError, OverloadedError } from '@corecast/core';
import {
  type ActorRef,
  type DecodedValues,
  decodeFailure,
  Envelope,
  FIND_CHILD,
  InboundRequests,
  NetworkPayload,
  NO_ASK,
  type ReplyChannel,
  type ReplyKind,
  type ThreadRuntime,
} from '@corecast/core/internal';
import {
  estimateBytes,
  type Frame,
  type FrameOf,
  type Notice,
  type Payload,
  unpackFrames,
} from '../transport/frames.js';
import { type LinkOptions, ReliableLink } from '../transport/reliable-link.js';
import { readHeaders, readMethod } from './headers.js';
import { type OutboundOptions, OutboundRoute } from './outbound-route.js';
import { remotePathPrefix } from './ref-serializer.js';
import { RemoteWatcher } from './remote-watcher.js';

export interface AssociationOptions extends OutboundOptions {
  readonly link: Omit<LinkOptions, 'recipient' | 'read'>;
  onMessage(envelope: Envelope, recipient: ActorRef): void;
  /** @throws if the notice is malformed */
  onNotice(from: Association, notice: Notice): void;
  onMalformed(error: unknown): void;
}

/** A reply up to this size is sent even to an overloaded member, since an error in its place would be as large. */
const SMALL_REPLY_BYTES = 4096;
/** The paths through which another member may `resolve`: below its children here, and below entities. */
const RESOLVABLE = /^\/(?:remote|user\/entities)\//;

/** This member's connection with one other: the frames in both directions, and the asks that are open either way. */
export class Association implements ReplyChannel {
  readonly member: Pick<Member, 'id' | 'name'>;
  readonly link: ReliableLink;
  readonly outbound: OutboundRoute;
  readonly watcher: RemoteWatcher;
  received = 0;
  readonly #options: AssociationOptions;
  readonly #runtime: ThreadRuntime;
  readonly #inbound: MemberRequests;
  #dropsEvents = false;

  constructor(options: AssociationOptions, member: Pick<Member, 'id' | 'name'>) {
    const { runtime } = options;
    const read = (body: Buffer, clockOffset: number): void => this.#read(body, clockOffset);
    this.member = member;
    this.link = new ReliableLink({ ...options.link, recipient: member.id, read });
    this.outbound = new OutboundRoute(options, member.name, this.link);
    this.watcher = new RemoteWatcher(runtime, this.notify.bind(this));
    this.#options = options;
    this.#runtime = runtime;
    this.#inbound = new MemberRequests(runtime, this, this.outbound);
  }

  /** Returns a function that says whether all asks that are open now, in either direction, have settled. */
  trackOpenAsks(): () => boolean {
    const outbound = [...this.outbound.askIds()];
    const inbound = [...this.#inbound];
    return () => !outbound.some((askId) => this.outbound.owns(askId)) && !inbound.some(({ awaited }) => awaited);
  }

  /** Called when either member has gone. */
  close(how: string): void {
    const message = `The member ${this.member.name} ${how}`;
    this.link.close();
    this.outbound.close(
      ({ to, method }) => new MemberLostError(`${to.path} did not answer ${method.name}(). ${message}`),
    );
    this.#inbound.cancelAll();
    this.watcher.close(new MemberLostError(message));
  }

  // Sending.

  /** @param value its error or its ref. A part of it that cannot travel is described */
  notify(notice: Notice, value?: unknown): void {
    this.link.write(value === undefined ? notice : { ...notice, payload: this.#writeLeniently(value) });
  }

  publish(topic: string, payload: Payload): void {
    const { overload } = this.outbound;
    if (overload === undefined) this.link.write({ kind: 'event', topic, payload });
    else if (!this.#dropsEvents) this.#runtime.reporter.log('warn', { topic }, `Events are dropped: ${overload}`);
    this.#dropsEvents = overload !== undefined;
  }

  reply(askId: number, kind: ReplyKind, value: unknown): number {
    const payload = kind === 'error' ? this.#writeLeniently(value) : this.#options.payloads.write([value]);
    const frame = { kind, askId, payload };
    this.link.write(frame);
    return estimateBytes(frame);
  }

  #writeLeniently(value: unknown): Payload {
    return this.#options.payloads.write([this.#runtime.codec.thrown(value)]);
  }

  // Receiving.

  /** Decodes a payload that the gateway needs itself, and throws if it cannot. A malformed one is also counted. */
  decode(payload: Payload | undefined): unknown[] {
    // This thread has every listed class, so the result is never a promise.
    return payload === undefined ? [] : (this.#readPayload(payload).decode() as DecodedValues).values;
  }

  /** Decodes a notice's error or cause. If that fails, an error that says so takes its place. */
  decodeCause(payload: Payload | undefined): unknown {
    try {
      return this.decode(payload)[0];
    } catch (error) {
      return decodeFailure('A value', error);
    }
  }

  #readPayload(payload: Payload): NetworkPayload {
    try {
      return this.#options.payloads.read(payload);
    } catch (error) {
      this.#options.onMalformed(error);
      throw error;
    }
  }

  #read(body: Buffer, clockOffset: number): void {
    unpackFrames(body, (frame) => {
      try {
        if (frame instanceof Error) throw frame;
        this.#receive(frame, clockOffset);
      } catch (error) {
        this.#options.onMalformed(error);
      }
    });
  }

  #receive(frame: Frame, clockOffset: number): void {
    const { asks, clock } = this.#runtime;
    switch (frame.kind) {
      case 'message':
        this.#receiveMessage(frame, clockOffset);
        break;
      case 'result':
      case 'error':
      case 'item':
        if (this.outbound.owns(frame.askId)) this.#receiveReply(frame);
        break;
      case 'credit':
        if (frame.items === 0) throw new Error('a credit is for no items');
        this.#inbound.credit(frame.askId, frame.items);
        break;
      case 'cancel':
        this.#inbound.cancel(frame.askId);
        break;
      case 'inquiry':
        this.#answerInquiry(frame.askId);
        break;
      case 'progress':
        if (this.outbound.owns(frame.askId)) asks.progressed(frame.askId, clock.now() - Math.max(0, frame.agoMs));
        break;
      case 'ping':
        break;
      default:
        this.#options.onNotice(this, frame);
    }
  }

  #receiveMessage(frame: FrameOf<'message'>, clockOffset: number): void {
    const { askId, payload, headers } = frame;
    if (this.#inbound.has(askId)) throw new Error("a message has an open ask's id");
    const ref = this.#options.refs.refAt(frame.target);
    const method = readMethod(frame.method);
    const envelope = new Envelope(
      ref.address,
      method,
      [],
      headers && readHeaders(headers, askId !== NO_ASK, clockOffset),
    );
    envelope.askId = askId;
    if (method === FIND_CHILD) envelope.args = [this.#childName(ref, payload)];
    this.#trace(envelope, frame);
    this.#inbound.open(envelope);
    this.received++;
    try {
      // An ask's scalars stay a payload, which is what encodes its reply.
      if (!method.isSystem)
        envelope.args = askId === NO_ASK && Array.isArray(payload) ? payload : [this.#readPayload(payload)];
    } catch (cause) {
      const error = decodeFailure(`The arguments of ${method.name}() to ${ref.path}`, cause);
      this.#runtime.reporter.deadLetter(envelope, 'undecodable', error);
      return;
    }
    this.#options.onMessage(envelope, ref);
  }

  /** `FIND_CHILD` is the only system method that takes an argument from the network, and it trusts that argument. */
  #childName({ path }: ActorRef, payload: Payload): string {
    const [name] = this.decode(payload);
    if (typeof name !== 'string') throw new Error("a child's name is ill-formed");
    // Otherwise the ref to /user, which the host of a top-level child has, would lead to every actor here.
    if (!RESOLVABLE.test(path)) throw new Error("it asks for a child of this member's own actor");
    return name;
  }

  /** Clocks differ between members, so a message is sampled where it arrives. */
  #trace(envelope: Envelope, { headers }: FrameOf<'message'>): void {
    const { instrumentation, settings } = this.#runtime;
    if (!instrumentation.shouldTrace(envelope.method)) return;
    instrumentation.trace(envelope);
    const remote = headers?.trace;
    const sender = remote?.sender?.replace(/^(?!\/user\/entities\/)/, remotePathPrefix(this.member.name));
    envelope.headers!.trace = { ...envelope.headers!.trace!, ...(settings.observation.propagates && remote), sender };
  }

  /** A result or an item stays encoded until it reaches the asker's thread. */
  #receiveReply({ kind, askId, payload }: FrameOf<ReplyKind>): void {
    const { asks } = this.#runtime;
    let value: unknown;
    try {
      if (Array.isArray(payload)) value = payload[0];
      else value = kind === 'error' ? this.decode(payload)[0] : this.#readPayload(payload);
    } catch (cause) {
      const { to, method } = asks.get(askId)!;
      asks.giveUp(askId, decodeFailure(`The reply of ${to.path} to ${method.name}()`, cause));
      return;
    }
    this.outbound.receive(askId, kind, value);
  }

  #answerInquiry(askId: number): void {
    const { clock } = this.#runtime;
    const report = (at: number): void => this.link.write({ kind: 'progress', askId, agoMs: clock.now() - at });
    report(this.#inbound.lastProgress(askId, report));
  }
}

/** The other member's asks. While that member is overloaded, a large reply is replaced by an error. */
class MemberRequests extends InboundRequests {
  readonly #outbound: OutboundRoute;

  constructor({ directory, queue, reporter }: ThreadRuntime, channel: ReplyChannel, outbound: OutboundRoute) {
    super(channel, directory, queue, reporter);
    this.#outbound = outbound;
  }

  override resolve(request: Envelope, value: unknown): void {
    const isLarge = value instanceof NetworkPayload && value.byteLength > SMALL_REPLY_BYTES;
    const overload = isLarge ? this.#outbound.overload : undefined;
    if (overload === undefined) {
      super.resolve(request, value);
    } else {
      const what = `${request.to.path} has handled ${request.method.name}(), but its reply is dropped: ${overload}`;
      this.reject(request, new OverloadedError(what));
    }
  }
}
