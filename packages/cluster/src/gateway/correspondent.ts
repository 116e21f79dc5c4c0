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
import { type Line, Link } from '../transport/link.js';
import { type Passports, prefixOf } from './passports.js';
import { type Recipient, type SentAsk, SentAsks } from './sent-asks.js';

/** This member, as what arrives from another sees it. */
export interface Office extends Line {
  readonly stage: Stage;
  readonly framer: Framer;
  readonly passports: Passports;
  /** Acts after all that this member's threads have sent before. */
  readonly inOrder: (act: () => void) => void;
  arrive(envelope: Envelope, recipient: ActorRef): void;
  /** @throws if the notice makes no sense */
  hear(from: Correspondent, notice: frames.Notice, payload: Decoded): void;
  malformed(error: unknown): void;
}

/** An error in its place would take as much. */
const SMALL_REPLY_BYTES = 4096;
/** The paths that `resolve` on another member can lead through: below its children here, and below entities. */
const RESOLVABLE = /^\/(?:remote|user\/entities)\//;
const NO_VALUES: unknown[] = [];

/** One other member: the messages and notices to and from it, and the asks that are open either way. */
export class Correspondent implements ReturnPath, Recipient {
  readonly member: Pick<Member, 'id' | 'name'>;
  readonly link: Link;
  readonly answersInquiries: boolean;
  sent = 0;
  received = 0;
  readonly #office: Office;
  readonly #asked: SentAsks;
  readonly #answering = new ChurnMap<number, Envelope>();
  #dropsEvents = false;
  #lastStem = '';
  #lastMethod: Method | undefined;
  // What the frames so far have said of the next.
  #target: { readonly ref: ActorRef; readonly method: Method } | undefined;
  #terms: ReturnType<typeof frames.readTerms> | 'damaged' | undefined;
  #payload: Decoded = NO_VALUES;

  constructor(office: Office, member: Pick<Member, 'id' | 'name'>, answersInquiries: boolean) {
    this.member = member;
    this.answersInquiries = answersInquiries;
    this.#asked = new SentAsks(office.stage, this);
    this.#office = office;
    this.link = new Link(office, member.id, (bytes) => office.framer.read(bytes, this.#receive));
  }

  get openAsks(): Envelope[] {
    return [...this.#asked.envelopes, ...Array.from(this.#answering, ([, envelope]) => envelope)];
  }

  /**
   * The envelope's arguments must be at hand.
   * @param mailboxId the recipient's, if that is known and no entity
   */
  send(envelope: Envelope, stem: string, mailboxId?: string): void {
    const packet = this.#pack(envelope);
    if (packet === undefined) return;
    const ask = envelope.awaited ? this.#asked.open(envelope, mailboxId) : undefined;
    this.sent++;
    if (ask !== undefined && this.link.congested) this.#enqueue(ask, stem, packet);
    else this.#writeMessage(this.link, envelope, stem, ask?.id ?? NO_ASK, packet);
  }

  #enqueue(ask: SentAsk, stem: string, packet: Packet): void {
    const { envelope } = ask;
    const written: Buffer[] = [];
    const collector = {
      write: (frame: Buffer, length: number) => written.push(Buffer.copyBytesFrom(frame, 0, length)),
    };
    // It may be withdrawn, so it names its own recipient, and so does the next message.
    this.#lastMethod = undefined;
    this.#writeMessage(collector, envelope, stem, ask.id, packet);
    this.#lastMethod = undefined;
    ask.chunk = this.link.enqueue(written, hasTtl(envelope));
  }

  /** @throws Unsendable */
  publish(topic: string, event: unknown): void {
    const overloaded = this.#overloaded;
    if (!overloaded) this.notify(['event', topic], event);
    else if (!this.#dropsEvents)
      this.#office.stage.reports.log('warn', { topic }, `Events are dropped: ${this.#overload}`);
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
    this.#asked.close(errorFor);
    for (const [askId] of this.#answering) this.#cancel(askId);
  }

  // The way back, for its asks.

  resolve(envelope: Envelope, value: unknown): void {
    const { to, method, askId } = envelope;
    let packet: Packet;
    try {
      packet = this.#office.framer.encode(frames.RESOLVE, [value]);
    } catch (error) {
      this.reject(envelope, replyRefusal(to, method.name, error));
      return;
    }
    if (packet.length > SMALL_REPLY_BYTES && this.#overloaded) {
      const what = `${to.path} has handled ${method.name}(), but its reply is dropped: ${this.#overload}`;
      this.reject(envelope, new OverloadedError(what));
      return;
    }
    this.#answering.delete(askId);
    this.#reply(askId, packet);
  }

  reject({ askId }: Envelope, error: unknown): void {
    const { framer } = this.#office;
    this.#answering.delete(askId);
    this.#reply(askId, framer.encode(frames.REJECT, [framer.thrown(error)]));
  }

  emit({ to, method, askId }: Envelope, item: unknown): void {
    try {
      this.#reply(askId, this.#office.framer.encode(frames.ITEM, [item]));
    } catch (error) {
      throw replyRefusal(to, method.name, error);
    }
  }

  /** It must not overtake the spawn of a child whose ref it holds, or the end of one that `ready` reports. */
  #reply(askId: number, packet: Packet): void {
    const { framer, inOrder } = this.#office;
    inOrder(() => framer.send(this.link, askId, packet));
  }

  #answerInquiry(askId: number): void {
    const { clock, framer, stage } = this.#office;
    const report = (at: number): void => this.#reply(askId, framer.encode(frames.PROGRESS, [clock.now() - at]));
    report(stage.progress.of(this.#answering.get(askId), report));
  }

  // Sending.

  get #overloaded(): boolean {
    return this.link.backlogBytes > this.#office.stage.settings.wire.overflowLimitBytes;
  }

  get #overload(): string {
    const limit = this.#office.stage.settings.wire.overflowLimitBytes;
    return `the member ${this.member.name} has yet to take over ${limit} bytes`;
  }

  #pack(envelope: Envelope): Packet | undefined {
    const { stage, framer } = this.#office;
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

  #writeMessage(to: Pick<Link, 'write'>, envelope: Envelope, stem: string, askId: number, packet: Packet): void {
    const { method, terms } = envelope;
    if (stem !== this.#lastStem || method !== this.#lastMethod) {
      this.write(frames.TARGET, NO_ASK, [stem, frames.writeMethod(method)], to);
    }
    this.#lastStem = stem;
    this.#lastMethod = method;
    const written = terms && frames.writeTerms(terms, askId !== NO_ASK, this.#office.clock.now());
    if (written !== undefined) {
      this.write(frames.TERMS, NO_ASK, written, to === this.link && hasTtl(envelope) ? this.link.timed : to);
    }
    this.#office.framer.send(to, askId, packet);
  }

  write(kind: number, askId: number, values: readonly unknown[], to: Pick<Link, 'write'> = this.link): void {
    const { framer } = this.#office;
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
      this.#office.malformed(error);
    }
  };

  #message(askId: number, values: Decoded): void {
    const [target, said] = [this.#target, this.#terms];
    this.#terms = undefined;
    if (target === undefined || said === 'damaged' || this.#answering.has(askId)) {
      throw new Error('a message has no recipient, damaged terms or a used id');
    }
    const { ref, method } = target;
    const args = !Array.isArray(values) ? [] : isSystemMethod(method) ? requestArgs(ref, method, values) : values;
    const terms = this.#postmarked(method, askId, said);
    const returnPath = askId === NO_ASK ? undefined : this;
    const envelope = new Envelope(ref.address, method, args, askId, returnPath, terms, this.#office.framer.lastBytes);
    this.received++;
    if (askId !== NO_ASK) this.#answering.set(askId, envelope);
    if (Array.isArray(values)) {
      this.#office.arrive(envelope, ref);
    } else {
      const error = decodeFailure(`The arguments of ${method.name}() to ${ref.path}`, values.error);
      this.#office.stage.reports.deadLetter(envelope, 'undecodable', error);
    }
  }

  /** Clocks differ between members, so a message is sampled where it arrives. */
  #postmarked(method: Method, askId: number, said: [Terms, frames.Context | undefined] | undefined): Terms | undefined {
    const { escort, settings } = this.#office.stage;
    if (askId === NO_ASK && said !== undefined && (said[0].push || said[0].window > 0))
      throw new Error('a tell awaits');
    if (escort.skips(method)) return said?.[0];
    const [terms = new Terms(), context] = said ?? [];
    const sender = context?.sender?.replace(/^(?!\/user\/entities\/)/, prefixOf(this.member.name));
    terms.postmark = { ...escort.postmark(method), ...(settings.observation.propagates && context), sender };
    return terms;
  }

  #answer(kind: number, askId: number, values: Decoded): void {
    const ask = this.#asked.get(askId);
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
      this.#asked.delete(ask);
      if (kind === frames.RESOLVE) envelope.resolve(values[0]);
      else envelope.reject(values[0]);
    } catch (error) {
      envelope.reject(error);
      this.#asked.withdraw(askId);
    }
  }

  #aside(kind: number, askId: number, values: Decoded): void {
    const payload = this.#payload;
    this.#payload = kind === frames.PAYLOAD ? values : NO_VALUES;
    // First, so that no message goes to the last recipient, or on other terms, if this frame is bad.
    if (kind === frames.TARGET) this.#target = undefined;
    else if (kind === frames.TERMS) this.#terms = 'damaged';
    if (kind === frames.PAYLOAD || !Array.isArray(values)) return;
    const office = this.#office;
    if (kind === frames.TARGET) {
      this.#target = { ref: office.passports.refAt(values[0]), method: frames.readMethod(values[1]) };
    } else if (kind === frames.TERMS) {
      this.#terms = frames.readTerms(values, office.clock.now() - this.link.delayMs);
    } else if (kind === frames.NOTICE) {
      office.hear(this, frames.readNotice(values), payload);
    } else if (kind === frames.CANCEL) {
      this.#cancel(askId);
    } else if (kind === frames.INQUIRY) {
      this.#answerInquiry(askId);
    } else if (kind === frames.PROGRESS && typeof values[0] === 'number' && !Number.isNaN(values[0])) {
      this.#asked.get(askId)?.report?.(office.clock.now() - Math.max(0, values[0]));
    } else if (kind === frames.CREDIT && Number.isSafeInteger(values[0]) && (values[0] as number) > 0) {
      this.#answering.get(askId)?.terms?.onCredit?.(values[0] as number);
    } else {
      throw new Error('a frame is unknown or ill-formed');
    }
  }

  #cancel(askId: number): void {
    const envelope = this.#answering.get(askId);
    this.#answering.delete(askId);
    envelope?.abandon();
    if (envelope?.status === 'queued') this.#office.stage.reports.deadLetter(envelope, 'asker-gave-up');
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
