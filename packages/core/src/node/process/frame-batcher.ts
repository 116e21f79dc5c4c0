import { isArrayBuffer } from 'node:util/types';
import { type FrameForwarder, Packet, type Source } from '@corecast/wire';

/**
 * Writes a child's frames to the relay's links. Frames that follow each other to one thread are published together, since
 * that thread may otherwise take the relay's core for each. A batch ends at any other frame, so all stay in the child's order.
 */
export class FrameBatcher {
  /** The attachments of the next frame. */
  attachments: unknown[] | undefined;
  readonly #packet = new Packet();
  #unpublished: FrameForwarder | undefined;

  add(link: FrameForwarder, source: Source, offset: number, length: number): void {
    if (link !== this.#unpublished) this.publish();
    if (this.attachments === undefined && link.append(source, offset, length)) {
      this.#unpublished = link;
    } else {
      this.publish();
      this.#send(link, source, offset, length);
    }
  }

  /** Call it before anything else that the child has asked for, and at the end of what it has written. */
  publish(): void {
    this.#unpublished?.publish();
    this.#unpublished = undefined;
  }

  #send(link: FrameForwarder, source: Source, offset: number, length: number): void {
    const packet = this.#packet;
    packet.assign(source.bytes.subarray(offset, offset + length));
    if (this.attachments !== undefined) {
      packet.attachments = this.attachments;
      packet.transfers = packet.attachments.filter(isArrayBuffer);
      this.attachments = undefined;
    }
    link.send(packet);
  }
}
