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
  type Packet,
  type ReturnPath,
  replyRefusal,
  type Stage,
  Terms,
} from '@corecast/core/remote';
import { type Decoded, type Framer, UnlistedType } from '../transport/framer.js';
import * as frames from '../transport/frames.js';
import { Link, type LinkOptions } from '../transport/link.js';
import { type OutboundAsk, OutboundAsks } from './outbound-asks.js';
import { type RefSerializer, remotePathPrefix } from './ref-serializer.js';
import { RemoteWatcher } from './remote-watcher.js';

export interface AssociationOptions {
  readonly stage: Stage;
  readonly framer: Framer;
  readonly refs: RefSerializer;
  readonly link: Omit<LinkOptions, 'recipient' | 'read'>;
  /** Acts after all that this member's threads have sent before. */
  readonly inOrder: (act: () => void) => void;
  onMessage(envelope: Envelope, recipient: ActorRef): void;
  /** @throws if the notice is malformed */
  onNotice(from: Association, notice: frames.Notice, payload: Decoded): void;
  onMalformed(error: unknown): void;
}

/** An error in its place would take as much. */
const SMALL_REPLY_BYTES = 4096;
/** The paths that `resolve` on another member can lead through: below its children here, and below entities. */
const RESOLVABLE = /^\/(?:remote|user\/entities)\//;
const NO_VALUES: unknown[] = [];

/** One other member: the messages and notices to and from it, and the asks that are open either way. */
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
  #lastToken = '';
  #lastMethod: Method | undefined;
  // What the frames so far have said of the next.
  #target: { readonly ref: ActorRef; readonly method: Method } | undefined;
  #terms: ReturnType<typeof frames.readTerms> | 'damaged' | undefined;
  #payload: Decoded = NO_VALUES;

  constructor(options: AssociationOptions, member: Pick<Member, 'id' | 'name'>) {
    this.member = member;
    this.#options = options;
    this.link = new Link({
      ...options.link,
      recipient: member.id,
      read: (bytes) => options.framer.read(bytes, this.#receive),
    });
    this.watcher = new RemoteWatcher(options.stage, this.notify.bind(this), options.inOrder);
    this.#outboundAsks = new OutboundAsks(options.stage, member.name, this.link, this.write.bind(this));
  }

  get openAsks(): Envelope[] {
    return [...this.#outboundAsks.envelopes, ...Array.from(this.#inboundAsks, ([, envelope]) => envelope)];
  }

  /**
   * The envelope's arguments must be at hand.
   * @param mailboxId the recipient's, if that is known and no entity
   */
  send(envelope: Envelope, token: string, mailboxId?: string): void {
    const packet = this.#pack(envelope);
    if (packet === undefined) return;
    const ask = envelope.awaited ? this.#outboundAsks.open(envelope, mailboxId) : undefined;
    this.sent++;
    if (ask !== undefined && this.link.congested) this.#enqueue(ask, token, packet);
    else this.#writeMessage(this.link, envelope, token, ask?.id ?? NO_ASK, packet);
  }

  #enqueue(ask: OutboundAsk, token: string, packet: Packet): void {
    const { envelope } = ask;
    const written: Buffer[] = [];
    const collector = {
      write: (frame: Buffer, length: number) => written.push(Buffer.copyBytesFrom(frame, 0, length)),
    };
    // It may be withdrawn, so it names its own recipient, and so does the next message.
    this.#lastMethod = undefined;
    this.#writeMessage(collector, envelope, token, ask.id, packet);
    this.#lastMethod = undefined;
    ask.chunk = this.link.enqueue(written, hasTtl(envelope));
  }

  /** @throws Unsendable */
  publish(topic: string, event: unknown): void {
    const overloaded = this.#overloaded;
    if (!overloaded) this.notify(['event', topic], event);
    else if (!this.#dropsEvents)
      this.#options.stage.reports.log('warn', { topic }, `Events are dropped: ${this.#overload}`);
    this.#dropsEvents = overloaded;
  }

  /** @throws Unsendable, for the payload */
  notify(notice: frames.Notice, ...payload: unknown[]): void {
    if (payload.length > 0) this.write(frames.PAYLOAD, NO_ASK, payload);
    this.write(frames.NOTICE, NO_ASK, notice);
  }

  /** The member has gone, or this one has. */
  close(errorFor: (envelope: Envelope) => Error): void {
    this.link.close();
    this.#outboundAsks.close(errorFor);
    for (const [askId] of this.#inboundAsks) this.#cancel(askId);
  }

  // The way back, for its asks.

  resolve(envelope: Envelope, value: unknown): void {
    const { to, method, askId } = envelope;
    let packet: Packet;
    try {
      packet = this.#options.framer.encode(frames.RESOLVE, [value]);
    } catch (error) {
      this.reject(envelope, replyRefusal(to, method.name, error));
      return;
    }
    if (packet.length > SMALL_REPLY_BYTES && this.#overloaded) {
      const what = `${to.path} has handled ${method.name}(), but its reply is dropped: ${this.#overload}`;
      this.reject(envelope, new OverloadedError(what));
      return;
    }
    this.#inboundAsks.delete(askId);
    this.#reply(askId, packet);
  }

  reject({ askId }: Envelope, error: unknown): void {
    const { framer } = this.#options;
    this.#inboundAsks.delete(askId);
    this.#reply(askId, framer.encode(frames.REJECT, [framer.thrown(error)]));
  }

  emit({ to, method, askId }: Envelope, item: unknown): void {
    try {
      this.#reply(askId, this.#options.framer.encode(frames.ITEM, [item]));
    } catch (error) {
      throw replyRefusal(to, method.name, error);
    }
  }

  /** It must not overtake the spawn of a child whose ref it holds, or the end of one that `ready` reports. */
  #reply(askId: number, packet: Packet): void {
    const { framer, inOrder } = this.#options;
    inOrder(() => framer.send(this.link, askId, packet));
  }

  #answerInquiry(askId: number): void {
    const { framer, stage } = this.#options;
    const report = (at: number): void => this.#reply(askId, framer.encode(frames.PROGRESS, [stage.clock.now() - at]));
    report(stage.progress.of(this.#inboundAsks.get(askId), report));
  }

  // Sending.

  get #overloaded(): boolean {
    return this.link.backlogBytes > this.#options.stage.settings.wire.overflowLimitBytes;
  }

  get #overload(): string {
    const limit = this.#options.stage.settings.wire.overflowLimitBytes;
    return `the member ${this.member.name} has yet to take over ${limit} bytes`;
  }

  #pack(envelope: Envelope): Packet | undefined {
    const { stage, framer } = this.#options;
    const { to, method, args, status } = envelope;
    if (status === 'dead') return undefined;
    if (this.#overloaded && !isSystemMethod(method)) {
      const error = envelope.awaited && new OverloadedError(`Cannot send to ${to.path}: ${this.#overload}`);
      return void stage.reports.deadLetter(envelope, 'mailbox-full', error);
    }
    try {
      return framer.encode(frames.MESSAGE, args as unknown[]);
    } catch (error) {
      return void stage.reports.deadLetter(envelope, 'undecodable', messageRefusal(to, method.name, error));
    }
  }

  #writeMessage(to: Pick<Link, 'write'>, envelope: Envelope, token: string, askId: number, packet: Packet): void {
    const { method, terms } = envelope;
    if (token !== this.#lastToken || method !== this.#lastMethod) {
      this.write(frames.TARGET, NO_ASK, [token, frames.writeMethod(method)], to);
    }
    this.#lastToken = token;
    this.#lastMethod = method;
    const written = terms && frames.writeTerms(terms, askId !== NO_ASK, this.#options.stage.clock.now());
    if (written !== undefined) {
      this.write(frames.TERMS, NO_ASK, written, to === this.link && hasTtl(envelope) ? this.link.timed : to);
    }
    this.#options.framer.send(to, askId, packet);
  }

  write(kind: number, askId: number, values: readonly unknown[], to: Pick<Link, 'write'> = this.link): void {
    const { framer } = this.#options;
    framer.send(to, askId, framer.encode(kind, values));
  }

  // Receiving.

  readonly #receive = (kind: number, askId: number, values: Decoded): void => {
    try {
      if (kind === frames.MESSAGE) this.#message(askId, values);
      else if (kind >= frames.RESOLVE && kind <= frames.ITEM) this.#answer(kind, askId, values);
      else this.#aside(kind, askId, values);
      if (!Array.isArray(values) && !(values.error instanceof UnlistedType)) throw values.error;
    } catch (error) {
      this.#options.onMalformed(error);
    }
  };

  #message(askId: number, values: Decoded): void {
    const [target, said] = [this.#target, this.#terms];
    this.#terms = undefined;
    if (target === undefined || said === 'damaged' || this.#inboundAsks.has(askId)) {
      throw new Error('a message has no recipient, damaged terms or a used id');
    }
    const { ref, method } = target;
    const args = !Array.isArray(values) ? [] : isSystemMethod(method) ? requestArgs(ref, method, values) : values;
    const terms = this.#postmarked(method, askId, said);
    const returnPath = askId === NO_ASK ? undefined : this;
    const envelope = new Envelope(ref.address, method, args, askId, returnPath, terms, this.#options.framer.lastBytes);
    this.received++;
    if (askId !== NO_ASK) this.#inboundAsks.set(askId, envelope);
    if (Array.isArray(values)) {
      this.#options.onMessage(envelope, ref);
    } else {
      const error = decodeFailure(`The arguments of ${method.name}() to ${ref.path}`, values.error);
      this.#options.stage.reports.deadLetter(envelope, 'undecodable', error);
    }
  }

  /** Clocks differ between members, so a message is sampled where it arrives. */
  #postmarked(method: Method, askId: number, said: [Terms, frames.Context | undefined] | undefined): Terms | undefined {
    const { escort, settings } = this.#options.stage;
    if (askId === NO_ASK && said !== undefined && (said[0].push || said[0].window > 0))
      throw new Error('a tell awaits');
    if (escort.skips(method)) return said?.[0];
    const [terms = new Terms(), context] = said ?? [];
    const sender = context?.sender?.replace(/^(?!\/user\/entities\/)/, remotePathPrefix(this.member.name));
    terms.postmark = { ...escort.postmark(method), ...(settings.observation.propagates && context), sender };
    return terms;
  }

  #answer(kind: number, askId: number, values: Decoded): void {
    const ask = this.#outboundAsks.get(askId);
    if (ask === undefined) return;
    const { envelope } = ask;
    try {
      if (!Array.isArray(values)) {
        throw decodeFailure(`The reply of ${envelope.to.path} to ${envelope.method.name}()`, values.error);
      }
      if (kind === frames.ITEM) {
        envelope.emit(values[0]);
        return;
      }
      this.#outboundAsks.delete(ask);
      if (kind === frames.RESOLVE) envelope.resolve(values[0]);
      else envelope.reject(values[0]);
    } catch (error) {
      envelope.reject(error);
      this.#outboundAsks.withdraw(askId);
    }
  }

  #aside(kind: number, askId: number, values: Decoded): void {
    const payload = this.#payload;
    this.#payload = kind === frames.PAYLOAD ? values : NO_VALUES;
    // First, so that no message goes to the last recipient, or on other terms, if this frame is bad.
    if (kind === frames.TARGET) this.#target = undefined;
    else if (kind === frames.TERMS) this.#terms = 'damaged';
    if (kind === frames.PAYLOAD || !Array.isArray(values)) return;
    const options = this.#options;
    if (kind === frames.TARGET) {
      this.#target = { ref: options.refs.refAt(values[0]), method: frames.readMethod(values[1]) };
    } else if (kind === frames.TERMS) {
      this.#terms = frames.readTerms(values, options.stage.clock.now() - this.link.delayMs);
    } else if (kind === frames.NOTICE) {
      options.onNotice(this, frames.readNotice(values), payload);
    } else if (kind === frames.CANCEL) {
      this.#cancel(askId);
    } else if (kind === frames.INQUIRY) {
      this.#answerInquiry(askId);
    } else if (kind === frames.PROGRESS && typeof values[0] === 'number' && !Number.isNaN(values[0])) {
      this.#outboundAsks.get(askId)?.report?.(options.stage.clock.now() - Math.max(0, values[0]));
    } else if (kind === frames.CREDIT && Number.isSafeInteger(values[0]) && (values[0] as number) > 0) {
      this.#inboundAsks.get(askId)?.terms?.onCredit?.(values[0] as number);
    } else {
      throw new Error('a frame is unknown or ill-formed');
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

function hasTtl({ terms }: Envelope): boolean {
  return terms !== undefined && terms.expiresAt !== Infinity;
}

/** Corecast's own methods trust their arguments. */
function requestArgs({ path }: ActorRef, method: Method, [name]: unknown[]): unknown[] {
  if (method !== FIND_CHILD) return [];
  if (typeof name !== 'string') throw new Error("a child's name is ill-formed");
  // Else the ref to /user, which a top-level child on another member has, would lead to every actor here.
  if (!RESOLVABLE.test(path)) throw new Error("it asks for a child of this member's own actor");
  return [name];
}
