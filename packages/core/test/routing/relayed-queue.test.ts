import { createDoorbells, Doorbell, FRAME_HEAD_BYTES, Packet } from '@corecast/wire';
import { expect, test } from 'vitest';
import { ThreadLoad } from '../../src/dispatch/thread-load.js';
import { ThreadTable } from '../../src/dispatch/thread-table.js';
import { POOL_QUEUE } from '../../src/extensions/routing/relayed-queue.js';
import { RealClock } from '../../src/node/real-clock.js';
import { threadId } from '../../src/protocol/address.js';

const HOST_SLOTS = [1, 3];

test('a process that was woken for a message, but has begun on other work, has another host woken', () => {
  const [table, clock] = [new ThreadTable(2), new RealClock()];
  const doorbells = createDoorbells(table.slots);
  const buffer = POOL_QUEUE.create!(HOST_SLOTS, 4096);
  const threadAt = (slot: number) => {
    const load = new ThreadLoad(table, new Doorbell(doorbells, slot), slot);
    return { thread: threadId(slot, 1), slot, table, doorbells, load, clock, isAlive: () => true };
  };
  const [first] = HOST_SLOTS.map((slot, host) => {
    const served = POOL_QUEUE.serve!(threadAt(slot), buffer, 1);
    const call = (key: string, ...args: unknown[]) => {
      const member = Reflect.get(served, key);
      return typeof member === 'function' ? member.apply(served, args) : member;
    };
    const queue = POOL_QUEUE.connect({ call, read: call, post: call, alarms: 0 }, clock);
    table.addActors(0, slot, 2);
    queue.setIdle(host, 2);
    queue.wakeups.wantWork(host, true);
    return queue;
  });
  const alarmed = () => HOST_SLOTS.filter((slot) => new Doorbell(doorbells, slot).takeAlarm());

  const packet = new Packet();
  packet.reset(FRAME_HEAD_BYTES);
  const writer = POOL_QUEUE.open(threadAt(0), buffer, 1).openWriter(() => {})!;
  writer.send(packet, 0);
  expect(alarmed()).toEqual([1]);
  first!.setIdle(0, 1);
  expect(alarmed()).toEqual([3]);
});
