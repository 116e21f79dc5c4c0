import { FRAME_HEAD_BYTES, type FrameReceiver, type Link, Packet, type Source } from '../src/index.js';
import { setUp } from './codec-fixture.js';

const { codec } = setUp();

export interface Message {
  readonly id: number;
  readonly values: unknown[];
}

/** The id sits in the frame's head, where it survives without the payload. */
export const idAt = (source: Source, offset: number) => source.view.getInt32(offset + 4, true);

export function messageAt(source: Source, offset: number, attachments?: readonly unknown[]): Message {
  return {
    id: idAt(source, offset),
    values: codec.decode(source, offset + FRAME_HEAD_BYTES, attachments) as unknown[],
  };
}

/** Sends and receives numbered messages over a link. */
export class Peer implements FrameReceiver {
  readonly link: Link;
  readonly received: Message[] = [];
  onMessage = (message: Message): unknown => this.received.push(message);
  readonly #packet = new Packet();

  constructor(link: Link) {
    this.link = link;
  }

  get ids(): number[] {
    return this.received.map(({ id }) => id);
  }

  pack(id: number, ...values: unknown[]): Packet {
    this.#packet.reset(FRAME_HEAD_BYTES);
    codec.encode(values, this.#packet);
    this.#packet.view.setInt32(4, id, true);
    return this.#packet;
  }

  send(id: number, ...values: unknown[]): void {
    this.link.send(this.pack(id, ...values));
  }

  receive(source: Source, offset: number, attachments: readonly unknown[] | undefined): void {
    this.onMessage(messageAt(source, offset, attachments));
  }

  read(maxFrames = Infinity): void {
    if (this.link.look()) this.link.read(this, maxFrames);
  }
}

export const range = (length: number) => Array.from({ length }, (_, i) => i);
