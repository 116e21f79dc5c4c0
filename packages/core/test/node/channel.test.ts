import { EventEmitter } from 'node:events';
import { expect, test, vi } from 'vitest';
import { Channel } from '../../src/node/process/channel.js';
import { createOutbox, Outbox } from '../../src/node/process/outbox.js';
import { INBOUND_FD, OUTBOUND_FD } from '../../src/node/process/process-data.js';
import { writeValues } from '../../src/node/process/record-values.js';
import * as records from '../../src/node/process/records.js';

/** What the relay has written to each socket, and the child has yet to read. */
const unread = vi.hoisted(() => new Map<number, Buffer>());

vi.mock('node:net', () => ({ Socket: EventEmitter }));
vi.mock('node:fs', () => ({
  writeSync: (_: number, bytes: Uint8Array) => bytes.length,
  readSync(fd: number, into: Buffer, offset: number, mostBytes: number) {
    const length = unread.get(fd)!.copy(into, offset, 0, mostBytes);
    unread.set(fd, unread.get(fd)!.subarray(length));
    return length;
  },
}));

test('a read takes no record that is newer than its result, which would then be stale', () => {
  const writer = new records.RecordWriter();
  writer.write(records.FRAME, 1, records.NO_BODY, 0, 0);
  const writtenBytes = writer.pendingBytes;
  writer.write(records.FRAME, 2, records.NO_BODY, 0, 0);
  unread.set(INBOUND_FD, writer.take());
  writeValues(writer, records.REPLY, [writtenBytes, 'before the second']);
  unread.set(OUTBOUND_FD, writer.take());

  const senders: number[] = [];
  const channel = new Channel(new Outbox(createOutbox()));
  channel.listen({ receive: (_, slot) => senders.push(slot), arrived() {} });
  expect(channel.object<{ state: string }>(0).read('state')).toBe('before the second');
  expect(senders).toEqual([1]);
});
