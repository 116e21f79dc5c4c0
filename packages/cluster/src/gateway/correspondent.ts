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

const MAX_ASK_ID = 2 ** 30;
/** The paths that `resolve` on another member can lead through: below its children here, and below entities. */
const RESOLVABLE = /^\/(?:remote|user\/entities)\//;
const NO_VALUES: unknown[] = [];

/** One other member: the messages and notices to and from it, and the asks that are open either way. */
export class Correspondent implements ReturnPath {
  readonly member: Pick<Member, 'id' | 'name'>;
  readonly link: Link;
  sent = 0;
  received = 0;
  readonly #office: Office;
  readonly #asked = new ChurnMap<number, Envelope>();
  readonly #answering = new ChurnMap<number, Envelope>();
  #lastAskId = 0;
  #lastStem = '';
  #lastMethod: Method | undefined;
  // What the frames so far have said of the next.
  #target: { readonly ref: ActorRef; readonly method: Method } | undefined;
  #terms: ReturnType<typeof frames.readTerms> | 'damaged' | undefined;
  #payload: Decoded = NO_VALUES;

  constructor(office: Office, member: Pick<Member, 'id' | 'name'>) {
    this.member = member;
    this.#office = office;
    this.link = new Link(office, member.id, (bytes) => office.framer.read(bytes, this.#receive));
  }

  get openAsks(): Envelope[] {
    return [...this.#asked, ...this.#answering].map(([, envelope]) => envelope);
  }

  /** The envelope's arguments must be at hand. */
  send(envelope: Envelope, stem: string): void {
    const { method, terms, awaited } = envelope;
    const packet = this.#pack(envelope);
    if (packet === undefined) return;
    if (stem !== this.#lastStem || method !== this.#lastMethod) {
      this.#write(frames.TARGET, NO_ASK, [stem, frames.writeMethod(method)]);
    }
    this.#lastStem = stem;
    this.#lastMethod = method;
    const written = terms && frames.writeTerms(terms, awaited, this.#office.clock.now());
    if (written !== undefined) this.#write(frames.TERMS, NO_ASK, written);
    this.#office.framer.send(this.link, awaited ? this.#open(envelope) : NO_ASK, packet);
    this.sent++;
  }

  /** @throws Unsendable, for the payload */
  notify(notice: frames.Notice, ...payload: unknown[]): void {
    if (payload.length > 0) this.#write(frames.PAYLOAD, NO_ASK, payload);
    this.#write(frames.NOTICE, NO_ASK, notice);
  }

  /** The member has gone, or this one has. */
  close(errorFor: (envelope: Envelope) => Error): void {
    this.link.close();
    for (const [, envelope] of this.#asked) envelope.reject(errorFor(envelope));
    for (const [askId] of this.#answering) this.#cancel(askId);
  }

  // The way back, for its asks.

  resolve(envelope: Envelope, value: unknown): void {
    try {
      this.#reply(frames.RESOLVE, envelope.askId, value);
      this.#answering.delete(envelope.askId);
    } catch (error) {
      this.reject(envelope, replyRefusal(envelope.to, envelope.method.name, error));
    }
  }

  reject({ askId }: Envelope, error: unknown): void {
    this.#answering.delete(askId);
    this.#reply(frames.REJECT, askId, this.#office.framer.thrown(error));
  }

  emit({ to, method, askId }: Envelope, item: unknown): void {
    try {
      this.#reply(frames.ITEM, askId, item);
    } catch (error) {
      throw replyRefusal(to, method.name, error);
    }
  }

  /** It must not overtake the spawn of a child whose ref it holds, or the end of one that `ready` reports. */
  #reply(kind: number, askId: number, value: unknown): void {
    const { framer, inOrder } = this.#office;
    const packet = framer.encode(kind, [value]);
    inOrder(() => framer.send(this.link, askId, packet));
  }

  // Sending.

  #pack(envelope: Envelope): Packet | undefined {
    const { stage, framer } = this.#office;
    const { to, method, args, status } = envelope;
    const limit = stage.settings.wire.overflowLimitBytes;
    if (status === 'dead') return undefined;
    if (this.link.backlogBytes > limit && !isSystemMethod(method)) {
      const what = `Cannot send to ${to.path}: the member ${this.member.name} has yet to take over ${limit} bytes`;
      return void stage.reports.deadLetter(envelope, 'mailbox-full', envelope.awaited && new OverloadedError(what));
    }
    try {
      return framer.encode(frames.MESSAGE, args as unknown[]);
    } catch (error) {
      return void stage.reports.deadLetter(envelope, 'undecodable', messageRefusal(to, method.name, error));
    }
  }

  #open(envelope: Envelope): number {
    do this.#lastAskId = (this.#lastAskId % MAX_ASK_ID) + 1;
    while (this.#asked.has(this.#lastAskId));
    const askId = this.#lastAskId;
    this.#asked.set(askId, envelope);
    envelope.passOn(() => this.#withdraw(askId));
    if (envelope.terms?.window) envelope.terms.onCredit = (items) => this.#write(frames.CREDIT, askId, [items]);
    return askId;
  }

  #withdraw(askId: number): void {
    if (!this.#asked.has(askId)) return;
    this.#asked.delete(askId);
    this.#write(frames.CANCEL, askId, NO_VALUES);
  }

  #write(kind: number, askId: number, values: readonly unknown[]): void {
    const { framer } = this.#office;
    framer.send(this.link, askId, framer.encode(kind, values));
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
    const envelope = new Envelope(ref.address, method, args, askId, askId === NO_ASK ? undefined : this, terms);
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
    const envelope = this.#asked.get(askId);
    if (envelope === undefined) return;
    try {
      if (!Array.isArray(values)) {
        throw decodeFailure(`The reply of ${envelope.to.path} to ${envelope.method.name}()`, values.error);
      }
      if (kind === frames.ITEM) {
        envelope.emit(values[0]);
        return;
      }
      this.#asked.delete(askId);
      if (kind === frames.RESOLVE) envelope.resolve(values[0]);
      else envelope.reject(values[0]);
    } catch (error) {
      envelope.reject(error);
      this.#withdraw(askId);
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
      this.#terms = frames.readTerms(values, office.clock.now());
    } else if (kind === frames.NOTICE) {
      office.hear(this, frames.readNotice(values), payload);
    } else if (kind === frames.CANCEL) {
      this.#cancel(askId);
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

/** Corecast's own methods trust their arguments. */
function requestArgs({ path }: ActorRef, method: Method, [name]: unknown[]): unknown[] {
  if (method !== FIND_CHILD) return [];
  if (typeof name !== 'string') throw new Error("a child's name is ill-formed");
  // Else the ref to /user, which a top-level child on another member has, would lead to every actor here.
  if (!RESOLVABLE.test(path)) throw new Error("it asks for a child of this member's own actor");
  return [name];
}
