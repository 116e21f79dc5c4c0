import { expect, test } from 'vitest';
import { SendWindows } from '../dist/journal/send-windows.js';
import { compareDue, EARLIEST_POSITION } from '../dist/store/store.js';

test('a backlog that is too long to keep in memory is read again, and goes out whole and in order', () => {
  const messageAt = (number) => ({ type: 'order', id: 'hub', due: number, number });
  const stored = new Set(Array.from({ length: 10_000 }, (_, index) => messageAt(index + 1)));
  let [from, rereads, last] = [EARLIEST_POSITION, 0, stored.size];
  const windows = new SendWindows((firstSkipped) => {
    from = firstSkipped;
    rereads++;
  });
  const sent = [];
  while (sent.length < 10_000) {
    if (from !== undefined) for (const each of stored) if (compareDue(each, from) >= 0) windows.offer(each, 0);
    from = undefined;
    // New ones keep coming.
    const arrival = messageAt(++last);
    stored.add(arrival);
    windows.offer(arrival, 0);
    const message = windows.next(0);
    stored.delete(message);
    windows.finished(message, 0);
    sent.push(message.number);
  }
  expect([sent, rereads]).toEqual([sent.map((_, index) => index + 1), 2]);
});
