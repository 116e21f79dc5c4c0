import { markMoved, Packet } from '@corecast/wire';
import { backlogError } from '../base/errors.js';
import type { PeerTableOptions } from '../messaging/peer-services.js';
import type { PendingAsks } from '../messaging/pending-asks.js';
import { messageRefusal } from '../messaging/refusals.js';
import type { Address } from '../protocol/address.js';
import type { RecreateCause, Signal } from '../protocol/control.js';
import type { Envelope } from '../protocol/envelope.js';
import type { Peer } from '../protocol/peer.js';
import type { ChildSpec } from '../protocol/props.js';

type Services = Pick<PeerTableOptions, 'clock' | 'codecs' | 'reporter' | 'settings'>;

/** Keeps, in order, what is sent to a slot whose thread is ending or being recycled, until there can be a link to the next one. */
export class WaitingPeer implements Peer {
  readonly slot: number;
  /** When it was made, by the system's clock. */
  readonly since: number;
  readonly #services: Services;
  readonly #asks: PendingAsks;
  #calls: ((peer: Peer) => void)[] = [];
  #bytes = 0;

  constructor(slot: number, services: Services, asks: PendingAsks) {
    this.slot = slot;
    this.since = services.clock.now();
    this.#services = services;
    this.#asks = asks;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Removes the calls that have been made, to be repeated on another peer. */
  takeCalls(): ((peer: Peer) => void)[] {
    this.#bytes = 0;
    return this.#calls.splice(0);
  }

  send(envelope: Envelope): void {
    const codec = this.#services.codecs.forSlot(this.slot);
    this.#checkBacklog(envelope);
    try {
      envelope.args = markMoved(codec.copy(envelope.args));
    } catch (error) {
      throw messageRefusal(envelope, error);
    }
    envelope.argsBytes = codec.lastBytes;
    this.#keep(envelope, envelope.bytes, (peer) => peer.send(envelope));
  }

  sendEncoded(envelope: Envelope, packet: Packet): void {
    this.#checkBacklog(envelope);
    const copy = copyOf(packet);
    this.#keep(envelope, copy.totalBytes, (peer) => peer.sendEncoded(envelope, copy));
  }

  cancel(askId: number): void {
    this.#calls.push((peer) => peer.cancel(askId));
  }

  credit(askId: number, items: number): void {
    this.#calls.push((peer) => peer.credit(askId, items));
  }

  create(serial: number, spec: ChildSpec, cause?: RecreateCause): void {
    this.#calls.push((peer) => peer.create(serial, spec, cause));
  }

  signal(to: Address, signal: Signal, payload?: unknown): void {
    this.#calls.push((peer) => peer.signal(to, signal, payload));
  }

  keepEvent(event: unknown, send: (event: unknown) => void): void {
    const codec = this.#services.codecs.own;
    const [copy] = codec.copy([codec.thrown(event)]);
    this.#bytes += codec.lastBytes;
    this.#calls.push(() => send(copy));
  }

  /** Any other control message is meant for the thread that is ending, and not for the next. */
  control(): void {}

  #checkBacklog({ to, method }: Envelope): void {
    const limit = this.#services.settings.wire.overflowLimitBytes;
    if (this.#bytes > limit && !method.isSystem) throw backlogError(to.path, limit);
  }

  /** The sender will have moved on, so what the link throws makes a dead letter. */
  #keep(envelope: Envelope, bytes: number, send: (peer: Peer) => void): void {
    this.#bytes += bytes;
    this.#calls.push((peer) => {
      try {
        send(peer);
      } catch (error) {
        this.#services.reporter.deadLetter(envelope, 'mailbox-full');
        this.#asks.receive(envelope.askId, 'error', error);
      }
    });
  }
}

/** What the packet moves, it moves to the copy. */
function copyOf(packet: Packet): Packet {
  const { bytes, length } = packet;
  const copy = new Packet();
  copy.grow(length);
  copy.length = bytes.copy(copy.bytes, 0, 0, length);
  return Object.assign(copy, packet.takeAttachments());
}
