import { type Member, OverloadedError } from '@corecast/core';
import {
  type ActorRef,
  ChurnMap,
  decodeFailure,
  Envelope,
  FIND_CHILD,
  isSystemMethod,
  type Method,
  messageRefusal,
  NO_ASK,
  type ReturnPath,
  replyRefusal,
  type Stage,
  Terms,
} from '@corecast/core/remote';
import { type Frame, type FrameOf, type Notice, type Payload, payloadOf, unpackFrames } from '../transport/frames.js';
import { Link, type LinkOptions } from '../transport/link.js';
import { readHeaders, readMethod, writeHeaders, writeMethod } from './headers.js';
import { OutboundAsks } from './outbound-asks.js';
import { type Decoded, type PayloadCodec, UnlistedType } from './payload-codec.js';
import { type RefSerializer, remotePathPrefix } from './ref-serializer.js';
import { RemoteWatcher } from './remote-watcher.js';

export interface AssociationOptions {
  readonly stage: Stage;
  readonly codec: PayloadCodec;
  readonly refs: RefSerializer;
  readonly link: Omit<LinkOptions, 'recipient' | 'read'>;
  /** Acts after all that this member's threads have sent before. */
  readonly inOrder: (act: () => void) => void;
  onMessage(envelope: Envelope, recipient: ActorRef): void;
  /** @throws if the notice is malformed */
  onNotice(from: Association, notice: Notice, payload: Decoded): void;
  onMalformed(error: unknown): void;
}

/** A reply up to this size is sent even to an overloaded member, since an error in its place would be as large. */
const SMALL_REPLY_BYTES = 4096;
/** The paths through which another member may `resolve`: below its children here, and below entities. */
const RESOLVABLE = /^\/(?:remote|user\/entities)\//;

/** This member's connection with one other: the frames in both directions, and the asks that are open either way. */
export class Association implements ReturnPath {
  readonly member: Pick<Member, 'id' | 'name'>;
  readonly link: Link;
  readonly watcher: RemoteWatcher;
  sent = 0;
  received = 0;
  readonly #options: AssociationOptions;
  readonly #outboundAsks: OutboundAsks;
  readonly #inboundAsks = new ChurnMap<number, Envelope>();
  #dropsEvents = false;

  constructor(options: AssociationOptions, member: Pick<Member, 'id' | 'name'>) {
    this.member = member;
    this.#options = options;
    this.link = new Link({
      ...options.link,
      recipient: member.id,
      read: (body, clockOffset) => this.#read(body, clockOffset),
    });
    this.watcher = new RemoteWatcher(options.stage, this.notify.bind(this), options.inOrder);
    this.#outboundAsks = new OutboundAsks(options.stage, member.name, this.link);
  }

  get openAsks(): Envelope[] {
    return [...this.#outboundAsks.envelopes, ...Array.from(this.#inboundAsks, ([, envelope]) => envelope)];
  }

  /** @param mailboxId the recipient's mailbox, if that is known and the recipient is not an entity */
  send(envelope: Envelope, target: string, mailboxId?: string): void {
    const { method, terms, awaited } = envelope;
    const payload = this.#encodeArgs(envelope);
    if (payload === undefined) return;
    const ask = awaited ? this.#outboundAsks.open(envelope, mailboxId) : undefined;
    const headers = terms && writeHeaders(terms, awaited);
    const frame: Frame = {
      kind: 'message',
      target,
      method: writeMethod(method),
      askId: ask?.id ?? NO_ASK,
      payload,
      headers,
    };
    this.sent++;
    if (ask !== undefined && this.link.congested) ask.queued = this.link.enqueue(frame);
    else this.link.write(frame);
  }

  /** @throws Unsendable */
  publish(topic: string, event: unknown): void {
    const overloaded = this.#overloaded;
    if (!overloaded) this.notify({ kind: 'event', topic }, event);
    else if (!this.#dropsEvents)
      this.#options.stage.reports.log('warn', { topic }, `Events are dropped: ${this.#overload}`);
    this.#dropsEvents = overloaded;
  }

  /** @throws Unsendable */
  notify(notice: Notice, ...values: unknown[]): void {
    this.link.write(values.length === 0 ? notice : { ...notice, payload: this.#options.codec.encodeNotice(values) });
  }

  /** Called when either member has gone. */
  close(errorFor: (envelope: Envelope) => Error): void {
    this.link.close();
    this.#outboundAsks.close(errorFor);
    for (const [askId] of this.#inboundAsks) this.#cancel(askId);
  }

  // ReturnPath, for the other member's asks.

  resolve(envelope: Envelope, value: unknown): void {
    const { to, method, askId } = envelope;
    let payload: Payload;
    try {
      payload = this.#options.codec.encode([value]);
    } catch (error) {
      this.reject(envelope, replyRefusal(to, method.name, error));
      return;
    }
    if (payload.bytes.length > SMALL_REPLY_BYTES && this.#overloaded) {
      const what = `${to.path} has handled ${method.name}(), but its reply is dropped: ${this.#overload}`;
      this.reject(envelope, new OverloadedError(what));
      return;
    }
    this.#inboundAsks.delete(askId);
    this.#reply({ kind: 'resolve', askId, payload });
  }

  reject({ askId }: Envelope, error: unknown): void {
    this.#inboundAsks.delete(askId);
    this.#reply({ kind: 'reject', askId, payload: this.#options.codec.encodeError(error) });
  }

  emit({ to, method, askId }: Envelope, item: unknown): void {
    try {
      this.#reply({ kind: 'item', askId, payload: this.#options.codec.encode([item]) });
    } catch (error) {
      throw replyRefusal(to, method.name, error);
    }
  }

  /** A reply must not overtake the spawn of a child whose ref it holds, or the end of one that `ready` reports. */
  #reply(frame: Frame): void {
    this.#options.inOrder(() => this.link.write(frame));
  }

  #answerInquiry(askId: number): void {
    const { clock, progress } = this.#options.stage;
    const report = (at: number): void => this.#reply({ kind: 'progress', askId, agoMs: clock.now() - at });
    report(progress.of(this.#inboundAsks.get(askId), report));
  }

  // Sending.

  get #overloaded(): boolean {
    return this.link.backlogBytes > this.#options.stage.settings.wire.overflowLimitBytes;
  }

  get #overload(): string {
    const limit = this.#options.stage.settings.wire.overflowLimitBytes;
    return `the member ${this.member.name} has yet to take over ${limit} bytes`;
  }

  #encodeArgs(envelope: Envelope): Payload | undefined {
    const { stage, codec } = this.#options;
    const { to, method, args, status } = envelope;
    if (status === 'dead') return undefined;
    if (this.#overloaded && !isSystemMethod(method)) {
      const error = envelope.awaited && new OverloadedError(`Cannot send to ${to.path}: ${this.#overload}`);
      return void stage.reports.deadLetter(envelope, 'mailbox-full', error);
    }
    try {
      return codec.encode(args as unknown[]);
    } catch (error) {
      return void stage.reports.deadLetter(envelope, 'undecodable', messageRefusal(to, method.name, error));
    }
  }

  // Receiving.

  #read(body: Buffer, clockOffset: number): void {
    const { codec, onMalformed } = this.#options;
    for (const frame of unpackFrames(body)) {
      try {
        if (frame instanceof Error) throw frame;
        const payload = payloadOf(frame);
        const values = payload === undefined ? [] : codec.decode(payload);
        // A frame whose payload is bad still takes effect, so that no ask or watch is left waiting.
        this.#receive(frame, values, clockOffset);
        if (!Array.isArray(values) && !(values.error instanceof UnlistedType)) throw values.error;
      } catch (error) {
        onMalformed(error);
      }
    }
  }

  #receive(frame: Frame, values: Decoded, clockOffset: number): void {
    switch (frame.kind) {
      case 'message':
        this.#receiveMessage(frame, values, clockOffset);
        break;
      case 'resolve':
      case 'reject':
      case 'item':
        this.#receiveAnswer(frame, values);
        break;
      case 'credit':
        if (frame.items === 0) throw new Error('a credit is for no items');
        this.#inboundAsks.get(frame.askId)?.terms?.onCredit?.(frame.items);
        break;
      case 'cancel':
        this.#cancel(frame.askId);
        break;
      case 'inquiry':
        this.#answerInquiry(frame.askId);
        break;
      case 'progress':
        this.#outboundAsks.get(frame.askId)?.report?.(this.#options.stage.clock.now() - Math.max(0, frame.agoMs));
        break;
      case 'ping':
        break;
      default:
        this.#options.onNotice(this, frame, values);
    }
  }

  #receiveMessage(frame: FrameOf<'message'>, values: Decoded, clockOffset: number): void {
    const { stage, refs, codec, onMessage } = this.#options;
    const { askId, headers } = frame;
    const awaited = askId !== NO_ASK;
    if (this.#inboundAsks.has(askId)) throw new Error("a message has an open ask's id");
    const ref = refs.refAt(frame.target);
    const method = readMethod(frame.method);
    const args = !Array.isArray(values) ? [] : isSystemMethod(method) ? systemArgs(ref, method, values) : values;
    const terms = this.#withTrace(headers && readHeaders(headers, awaited, clockOffset), frame, method);
    const envelope = new Envelope(ref.address, method, args, askId, awaited ? this : undefined, terms, codec.lastBytes);
    this.received++;
    if (awaited) this.#inboundAsks.set(askId, envelope);
    if (Array.isArray(values)) {
      onMessage(envelope, ref);
    } else {
      const error = decodeFailure(`The arguments of ${method.name}() to ${ref.path}`, values.error);
      stage.reports.deadLetter(envelope, 'undecodable', error);
    }
  }

  /** Clocks differ between members, so a message is sampled where it arrives. */
  #withTrace(terms: Terms | undefined, { headers }: FrameOf<'message'>, method: Method): Terms | undefined {
    const { escort, settings } = this.#options.stage;
    if (escort.skips(method)) return terms;
    const context = headers?.context;
    const sender = context?.sender?.replace(/^(?!\/user\/entities\/)/, remotePathPrefix(this.member.name));
    const postmark = { ...escort.postmark(method), ...(settings.observation.propagates && context), sender };
    return Object.assign(terms ?? new Terms(), { postmark });
  }

  #receiveAnswer({ kind, askId }: FrameOf<'resolve' | 'reject' | 'item'>, values: Decoded): void {
    const ask = this.#outboundAsks.get(askId);
    if (ask === undefined) return;
    const { envelope } = ask;
    try {
      if (!Array.isArray(values)) {
        throw decodeFailure(`The reply of ${envelope.to.path} to ${envelope.method.name}()`, values.error);
      }
      if (kind === 'item') {
        envelope.emit(values[0]);
        return;
      }
      this.#outboundAsks.delete(ask);
      if (kind === 'resolve') envelope.resolve(values[0]);
      else envelope.reject(values[0]);
    } catch (error) {
      envelope.reject(error);
      this.#outboundAsks.withdraw(askId);
    }
  }

  #cancel(askId: number): void {
    const envelope = this.#inboundAsks.get(askId);
    this.#inboundAsks.delete(askId);
    envelope?.abandon();
    if (envelope?.status === 'queued') this.#options.stage.reports.deadLetter(envelope, 'asker-gave-up');
    else envelope?.abortSignal();
  }
}

/** System methods trust their arguments, so those from the network are checked here. */
function systemArgs({ path }: ActorRef, method: Method, [name]: unknown[]): unknown[] {
  if (method !== FIND_CHILD) return [];
  if (typeof name !== 'string') throw new Error("a child's name is ill-formed");
  // Otherwise the ref to /user, which the host of a top-level child has, would lead to every actor here.
  if (!RESOLVABLE.test(path)) throw new Error("it asks for a child of this member's own actor");
  return [name];
}
