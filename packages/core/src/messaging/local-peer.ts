import { type Codec, FRAME_HEAD_BYTES, type Packet, Source } from '@corecast/wire';
import type { Address } from '../protocol/address.js';
import type { ControlMessage, RecreateCause, Signal } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import { encodedIn } from '../protocol/extension-data.js';
import type { Peer, Recipients } from '../protocol/peer.js';
import type { ChildSpec } from '../protocol/props.js';
import { decodeFrame } from './arrival-queue.js';
import { InboundRequests, type ReplyChannel } from './inbound-requests.js';
import type { PeerServices } from './peer-services.js';
import type { ReplyKind } from './pending-asks.js';
import { messageRefusal } from './refusals.js';

/** This thread as a destination. Values are copied as if they crossed to another thread, so placement changes nothing. */
export class LocalPeer implements Peer, ReplyChannel {
  readonly slot: number;
  readonly requests: InboundRequests;
  readonly codec: Codec;
  readonly #services: PeerServices;
  readonly #recipients: Recipients;
  readonly #copiesValues: boolean;

  constructor(services: PeerServices) {
    this.slot = services.slot;
    this.requests = new InboundRequests(this, services.recipients, services.queue, services.reporter);
    this.#services = services;
    this.#recipients = services.recipients;
    this.codec = services.codecs.own;
    this.#copiesValues = services.settings.serializeMessages;
  }

  send(envelope: Envelope): void {
    this.accept(envelope);
    if (encodedIn(envelope.args) !== undefined) this.#services.arrivals.decode(envelope, envelope.args);
    this.#recipients.deliver(envelope, true);
  }

  sendEncoded(envelope: Envelope, packet: Packet): void {
    const { attachments } = packet.takeAttachments();
    const args = decodeFrame(this.codec, new Source(packet.bytes.buffer), FRAME_HEAD_BYTES, attachments);
    envelope.argsBytes = this.codec.lastBytes;
    this.requests.open(envelope);
    this.#services.arrivals.message(envelope, args);
  }

  /** The first half of `send`. A route calls it for a message that it is about to turn into a dead letter. */
  accept(envelope: Envelope): Envelope {
    try {
      envelope.args = this.#copy(envelope.args);
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
    envelope.argsBytes = this.codec.lastBytes;
    this.requests.open(envelope);
    return envelope;
  }

  reply(askId: number, kind: ReplyKind, value: unknown): number {
    const copy = this.#copy([kind === 'error' ? this.codec.thrown(value) : value]);
    const bytes = this.codec.lastBytes;
    this.#services.arrivals.reply(askId, kind, copy);
    return bytes;
  }

  cancel(askId: number): void {
    this.requests.cancel(askId);
  }

  credit(askId: number, items: number): void {
    this.requests.credit(askId, items);
  }

  create(serial: number, spec: ChildSpec, cause?: RecreateCause): void {
    this.#recipients.create(serial, spec, cause);
  }

  signal(to: Address, signal: Signal, payload?: unknown): void {
    this.#recipients.signal(to, signal, this.#copyPayload(payload), this.slot);
  }

  control(message: ControlMessage, payload?: unknown): void {
    this.#services.onControl(message, this.#copyPayload(payload), this.slot);
  }

  #copy(values: unknown[]): unknown[] {
    return this.#copiesValues ? this.codec.copy(values) : this.codec.unwrap(values);
  }

  #copyPayload(payload: unknown): unknown {
    return payload === undefined ? undefined : this.#copy([this.codec.thrown(payload)])[0];
  }
}
