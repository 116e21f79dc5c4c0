/**
 * One NATS message between two members. Numbers are little-endian.
 *
 *   byte 0    0xCC
 *   byte 1    the version of all that follows, frames and values too
 *   byte 2    1 if it ends in the middle of a frame
 *   byte 3    the length of the sender's id
 *   byte 4    its number, a float64; 0 if it only confirms
 *   byte 12   the number of the last batch that the sender has read from the recipient
 *   byte 20   the view of the roster that the sender has
 *   byte 28   the sender's id, and then frames
 *
 * In place of frames, number 0 may have two float64s: the number of the batch that follows, and for how many milliseconds
 * that has waited. An older release passes them over.
 */
const MARK = 0xcc;
const WIRE_VERSION = 1;
const ID_OFFSET = 28;

export interface BatchHeader {
  readonly sender: string;
  readonly number: number;
  readonly confirms: number;
  readonly view: number;
  readonly continues: boolean;
}

export interface Batch extends BatchHeader {
  readonly body: Buffer;
}

export function headBytes(sender: string): number {
  return ID_OFFSET + sender.length;
}

export function writeHead(bytes: Buffer, { sender, number, confirms, view, continues }: BatchHeader): void {
  bytes[0] = MARK;
  bytes[1] = WIRE_VERSION;
  bytes[2] = Number(continues);
  bytes[3] = bytes.write(sender, ID_OFFSET, 'latin1');
  bytes.writeDoubleLE(number, 4);
  bytes.writeDoubleLE(confirms, 12);
  bytes.writeDoubleLE(view, 20);
}

/** @throws if it is no batch of this version */
export function readBatch({ buffer, byteOffset, length }: Uint8Array): Batch {
  const bytes = Buffer.from(buffer, byteOffset, length);
  if (bytes[0] !== MARK || length < 2) throw new Error('it is no batch');
  if (bytes[1] !== WIRE_VERSION)
    throw new Error(`it has wire version ${bytes[1]}, and this member has ${WIRE_VERSION}`);
  const bodyOffset = ID_OFFSET + bytes[3]!;
  if (!(length >= bodyOffset)) throw new Error('its head is cut short');
  const [number, confirms, view] = [bytes.readDoubleLE(4), bytes.readDoubleLE(12), bytes.readDoubleLE(20)];
  if (!(isCount(number) && isCount(confirms) && isCount(view) && bytes[2]! <= 1))
    throw new Error('its head is damaged');
  const sender = bytes.toString('latin1', ID_OFFSET, bodyOffset);
  return { sender, number, confirms, view, continues: bytes[2] === 1, body: bytes.subarray(bodyOffset) };
}

export const DELAY_BYTES = 16;

export function writeDelay(bytes: Buffer, number: number, ms: number): void {
  bytes.writeDoubleLE(number, bytes.length - DELAY_BYTES);
  bytes.writeDoubleLE(ms, bytes.length - DELAY_BYTES + 8);
}

export function readDelay(body: Buffer): { readonly number: number; readonly ms: number } | undefined {
  const sound = body.length >= DELAY_BYTES && body.readDoubleLE(8) >= 0 && body.readDoubleLE(8) < Infinity;
  return sound ? { number: body.readDoubleLE(0), ms: body.readDoubleLE(8) } : undefined;
}

function isCount(number: number): boolean {
  return Number.isSafeInteger(number) && number >= 0;
}
