import { type Deferred, FRAME_HEAD_BYTES, type FrameReceiver, type Source } from '@corecast/wire';
import { Address, isKnownByStem, type ThreadId } from '../actor/address.js';
import { Pedigree } from '../actor/blueprint.js';
import { type Envelope, Terms } from '../actor/envelope.js';
import { type Method, methodNamed, SYSTEM_METHODS } from '../actor/method.js';
import type { Note, Signal } from '../actor/protocol.js';
import { decodeFailure } from '../errors.js';
import { decode } from '../refusals.js';
import { ControlLane } from './control-lane.js';
import * as frames from './frames.js';
import type { Inbox } from './inbox.js';
import type { Outbound } from './outbound.js';

type Decoded = unknown[] | Deferred;

/** Reads the frames of one other thread. */
export class Inbound implements FrameReceiver {
  /** The way back. */
  readonly outbound: Outbound;
  readonly lane: ControlLane;
  /** How many frames it has read, modulo 2³². */
  received = 0;
  readonly #inbox: Inbox;
  readonly #methods: (Method | undefined)[] = [undefined, ...SYSTEM_METHODS];
  readonly #stems: string[] = new Array(frames.STEMS).fill('');
  #lastRecipient: Address | undefined;
  #pedigree: Pedigree | undefined;
  #payload: Decoded | undefined;
  #terms: Terms | undefined;
  /** The frames of the read under way that are no messages. Counting these spares a message the work. */
  #others = 0;

  constructor(inbox: Inbox, outbound: Outbound) {
    this.outbound = outbound;
    this.lane = new ControlLane(inbox.queue);
    this.#inbox = inbox;
  }

  receive(source: Source, offset: number, attachments: readonly unknown[] | undefined): void {
    const { view } = source;
    const word = view.getInt32(offset + frames.KIND_OFFSET, true);
    const creator = view.getInt32(offset + frames.CREATOR_OFFSET, true);
    const askId = view.getInt32(offset + frames.ASK_ID_OFFSET, true);
    const serial = view.getFloat64(offset + frames.SERIAL_OFFSET, true);
    const values = decode(this.#inbox.codec, source, offset + FRAME_HEAD_BYTES, attachments);
    const kind = word & frames.KIND_MASK;
    if (kind === frames.MESSAGE) {
      this.#message(this.#recipient(word, creator, serial), word, values, askId);
      return;
    }
    this.#others++;
    if (kind === frames.RESOLVE || kind === frames.REJECT) this.#answer(askId, kind === frames.RESOLVE, values);
    else if (kind >= frames.CREATE) this.#control(word, creator, serial, values);
    else this.#aside(word, creator, askId, values);
  }

  finishRead(frameCount: number): void {
    this.received = (this.received + frameCount) | 0;
    this.outbound.meter.countReceived(frameCount - this.#others);
    this.#others = 0;
  }

  #recipient(word: number, creator: ThreadId, serial: number): Address {
    if (isKnownByStem(creator) || !this.#lastRecipient?.is(creator, serial)) {
      this.#lastRecipient = new Address(this.#inbox.slot, creator, serial, this.#stems[word >>> frames.STEM_SHIFT]!);
    }
    return this.#lastRecipient;
  }

  #message(to: Address, word: number, args: Decoded, askId: number): void {
    const envelope = this.outbound.openAsks.open(
      to,
      this.#methods[methodIdIn(word)]!,
      args,
      askId,
      this.#terms,
      this.#inbox.codec.lastBytes,
    );
    this.#terms = undefined;
    if (this.lane.holdsUp(to)) this.#deliverInTurn(envelope);
    else this.#inbox.directory.deliver(envelope);
  }

  #deliverInTurn(envelope: Envelope): void {
    this.lane.add(undefined, () => this.#inbox.directory.deliver(envelope), envelope.to);
  }

  #aside(word: number, creator: ThreadId, askId: number, values: Decoded): void {
    const record = values as unknown[];
    switch (word & frames.KIND_MASK) {
      case frames.TERMS:
        this.#terms = Terms.fromList(record);
        break;
      case frames.ITEM:
        this.#inbox.asks.receiveItem(askId, values);
        break;
      case frames.CREDIT:
        this.outbound.openAsks.credit(askId, record[0] as number);
        break;
      case frames.CANCEL:
        this.outbound.openAsks.cancel(askId);
        break;
      case frames.INQUIRY:
        this.#answerInquiry(askId);
        break;
      case frames.PROGRESS:
        this.#inbox.asks.progressed(askId, record[0] as number);
        break;
      case frames.NAME:
        this.#methods[methodIdIn(word)] = methodNamed(record[0] as string);
        break;
      case frames.STEM:
        this.#stems[word >>> frames.STEM_SHIFT] = record[0] as string;
        break;
      case frames.PEDIGREE:
        this.#pedigree = this.#readPedigree(creator, record as frames.PedigreeRecord);
        break;
      case frames.PAYLOAD:
        this.#payload = values;
    }
  }

  #answerInquiry(askId: number): void {
    const report = (at: number): void => this.outbound.reportProgress(askId, at);
    report(this.#inbox.progress.of(this.outbound.openAsks.get(askId), report));
  }

  #readPedigree(creator: ThreadId, record: frames.PedigreeRecord): Pedigree {
    const { settings } = this.#inbox;
    const [parentCreator, serial, stem, key, dispatcherIndex, mailboxId, queue, ...lineage] = record;
    const dispatcher = settings.dispatcherAt(dispatcherIndex);
    const mailbox = mailboxId === undefined ? dispatcher.mailbox : settings.mailbox(mailboxId);
    const parent = new Address(this.outbound.slot, parentCreator, serial, stem);
    return new Pedigree(
      { source: key ?? this.#pedigree!.source, dispatcher, mailbox, queue },
      parent,
      creator,
      lineage,
    );
  }

  #answer(askId: number, resolves: boolean, values: Decoded): void {
    if (!Array.isArray(values)) {
      void this.#awaitAnswer(askId, resolves, values);
      return;
    }
    const ask = this.#inbox.asks.take(askId);
    if (resolves) ask?.resolve(values[0]);
    else ask?.reject(values[0]);
  }

  async #awaitAnswer(askId: number, resolves: boolean, { values }: Deferred): Promise<void> {
    const { queue, asks } = this.#inbox;
    asks.markAnswered(askId);
    queue.begin();
    try {
      this.#answer(askId, resolves, await values);
    } catch (cause) {
      const ask = asks.take(askId);
      ask?.reject(decodeFailure(`The reply of ${ask.to.path} to ${ask.method.name}()`, cause));
    }
    queue.end();
  }

  #control(word: number, creator: ThreadId, serial: number, values: Decoded): void {
    const payload = this.#payload;
    this.#payload = undefined;
    const signalled = (word & frames.KIND_MASK) === frames.SIGNAL ? this.#recipient(word, creator, serial) : undefined;
    this.lane.add(payload, this.#actOf(word, creator, serial, values), signalled);
  }

  #actOf(word: number, creator: ThreadId, serial: number, values: Decoded): (payload: unknown) => void {
    const inbox = this.#inbox;
    const fromSlot = this.outbound.slot;
    const kind = word & frames.KIND_MASK;
    if (kind === frames.CREATE) {
      const flags = methodIdIn(word);
      const path = flags & frames.NAMED ? this.#stems[word >>> frames.STEM_SHIFT] : undefined;
      const blueprint = this.#pedigree!.blueprint(path, values);
      const afresh = flags & frames.AFRESH ? 'afresh' : undefined;
      return (error) => inbox.directory.create(serial, blueprint, flags & frames.REBORN ? { error } : afresh);
    }
    if (kind === frames.SIGNAL) {
      const to = this.#recipient(word, creator, serial);
      return (payload) => inbox.directory.signal(to, (values as [Signal])[0], payload, fromSlot);
    }
    const note: Note =
      kind === frames.NOTE
        ? (values as [Note])[0]
        : { kind: kind === frames.STOPPING ? 'stopping' : 'terminated', creator, serial };
    return (payload) => inbox.note(note, payload, fromSlot);
  }
}

function methodIdIn(word: number): number {
  return (word >> frames.METHOD_SHIFT) & frames.METHOD_MASK;
}
