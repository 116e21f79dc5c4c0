import { Duplex, PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { MessageChannel } from 'node:worker_threads';
import { createDoorbells, FRAME_HEAD_BYTES, Packet, Poller } from '@corecast/wire';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ThreadTable } from '../../src/dispatch/thread-table.js';
import type { RelayData } from '../../src/node/process/process-data.js';
import { writeValues } from '../../src/node/process/record-values.js';
import * as records from '../../src/node/process/records.js';
import { FrameRelay } from '../../src/node/process/relay.js';
import { LINKS_ID, type RelayHost } from '../../src/node/process/relay-api.js';
import { threadId } from '../../src/protocol/address.js';

const [OTHER, OWN] = [0, 1];

/** A relay for which the test plays the child, and the one other thread. */
async function setUp() {
  const relaySettings = { cores: 1, maxThreads: 1, wire: { ringBytes: 4096, pollMs: 0 } } as RelayData['relaySettings'];
  const table = new ThreadTable(1);
  const doorbells = createDoorbells(table.slots);
  const [events, link] = [new MessageChannel(), new MessageChannel()];
  events.port2.postMessage({ kind: 'linked', links: [{ thread: threadId(OTHER, 0), port: link.port1 }] }, [link.port1]);
  table.advanceTopologyVersion();
  const other = new Poller(OTHER, doorbells, 4096, {
    catchUp() {},
    receiverFor: (_, link) => ({ link, receive() {} }),
  });
  other.connect(OWN, link.port2);

  const kinds: number[] = [];
  const reader = new records.RecordReader((kind) => kinds.push(kind));
  const inbound = new PassThrough().on('data', (bytes) => reader.append(bytes));
  const outbound = new Duplex({ read() {}, write: (_bytes, _encoding, done) => done() });
  onTestFinished(() => void inbound.destroy());
  const data = { thread: threadId(OWN, 1), doorbells, relaySettings, topologyEvents: events.port1, topologyVersion: 0 };
  new FrameRelay(data as Partial<RelayData> as RelayData, table, { inbound, outbound, alarm() {} }, {} as RelayHost);

  const writer = new records.RecordWriter();
  const call = async (...request: unknown[]) => {
    writeValues(writer, records.CALL, [LINKS_ID, ...request]);
    outbound.push(writer.take());
    await setImmediate();
  };
  await call('backlogBytes');
  await call('connect', OTHER);
  return { other, kinds, writer, call };
}

test('a child that waits for its ring to be read is woken, though that happens just as the relay parks', async () => {
  const { other, kinds, writer, call } = await setUp();
  const { park } = Poller.prototype;
  const spy = vi.spyOn(Poller.prototype, 'park').mockImplementationOnce(function (this: Poller, onWake) {
    other.pollOne(OWN, Infinity);
    return park.call(this, onWake);
  });
  onTestFinished(() => spy.mockRestore());
  writer.write(records.FRAME, OTHER, new Packet(), 0, FRAME_HEAD_BYTES);
  await call('confirmRead', OTHER);
  await expect.poll(() => kinds, { timeout: 10_000 }).toContain(records.ALARM);
});

test('frames reach a child that stays busy with a batch and writes nothing', async () => {
  const { other, kinds } = await setUp();
  const packet = new Packet();
  packet.reset(FRAME_HEAD_BYTES);
  const frames = () => kinds.filter((kind) => kind === records.FRAME).length;
  let sent = 0;
  for (const count of [40, 1, 40, 1]) {
    for (let left = count; left > 0; left--) other.open(OWN).link.send(packet);
    sent += count;
    await expect.poll(frames, { timeout: 10_000, interval: 0 }).toBe(sent);
  }
});

test("a child's frames are published before its next call is run", async () => {
  const { other, writer, call } = await setUp();
  const receive = vi.spyOn(other.open(OWN), 'receive');
  const spy = vi.spyOn(Poller.prototype, 'confirmRead').mockImplementationOnce(() => other.pollOne(OWN, Infinity));
  onTestFinished(() => spy.mockRestore());
  for (const _ of [1, 2, 3]) writer.write(records.FRAME, OTHER, new Packet(), 0, FRAME_HEAD_BYTES);
  await call('confirmRead', OTHER);
  expect(receive).toHaveBeenCalledTimes(3);
});
