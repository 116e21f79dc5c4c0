/** A web stream that has been moved still passes its chunks through this thread, which therefore must not end as idle. */
let openStreams = 0;

export function hasOpenStreams(): boolean {
  return openStreams > 0;
}

/** Counts the item until it has closed or failed, if it is a web stream. */
export function noteDeparture(item: object): void {
  if (item instanceof ArrayBuffer) return;
  const { ReadableStream, WritableStream, TransformStream } = process.getBuiltinModule('node:stream/web');
  if (item instanceof TransformStream) {
    for (const side of [item.readable, item.writable]) noteDeparture(side);
  } else if (item instanceof ReadableStream || item instanceof WritableStream) {
    openStreams++;
    // Node's types leave out that it takes web streams.
    process.getBuiltinModule('node:stream').finished(item as never, () => openStreams--);
  }
}
