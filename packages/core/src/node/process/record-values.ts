/** The bodies of the records that hold plain values. A child's main thread writes none, and so loads no codec. */
import { Codec, type CodecHost, Packet, type Source } from '@corecast/wire';
import type { RecordSink } from './records.js';

const PLAIN_VALUES = { isRef: () => false, keyOf: () => undefined } as Partial<CodecHost> as CodecHost;
const codec = new Codec(PLAIN_VALUES, { maxBytes: 2 ** 30, maxDepth: 8 });
const packet = new Packet();

export function writeValues(sink: RecordSink, kind: number, values: readonly unknown[]): void {
  packet.reset(0);
  codec.encode(values, packet);
  sink.write(kind, 0, packet, 0, packet.length);
}

export function readValues(source: Source, offset: number): unknown[] {
  return codec.decode(source, offset, undefined) as unknown[];
}
