import { expect, onTestFinished, test } from 'vitest';
import { RealClock } from '../../src/node/real-clock.js';

function openClock(): RealClock {
  const clock = new RealClock();
  onTestFinished(() => clock.close());
  return clock;
}

const sleep = (clock: RealClock, ms: number) => new Promise<void>((resolve) => clock.after(ms, resolve));

test('a timer is never early, and does not wait for a later one that was set first', async () => {
  const clock = openClock();
  clock.after(2 ** 32, () => expect.unreachable());
  for (const ms of [0, 0.3, 1, 2.5, 4]) {
    const setAt = clock.now();
    await sleep(clock, ms);
    expect(clock.now() - setAt).toBeGreaterThanOrEqual(ms);
  }
});

test('a cancelled timer does not fire, even if it is due with the one that cancels it', async () => {
  const clock = openClock();
  const fired: string[] = [];
  clock.after(0, () => fired.push('cancelled first'))();
  clock.after(1, () => cancel());
  const cancel = clock.after(1, () => fired.push('cancelled while due'));
  clock.after(1, () => fired.push('kept'));
  await sleep(clock, 2);
  expect(fired).toEqual(['kept']);
});

test('timers that set each other leave the event loop its turns', async () => {
  const clock = openClock();
  const again = (): void => void clock.after(0, again);
  again();
  await sleep(openClock(), 3);
});

test('no timer fires once a callback has closed the clock', async () => {
  const clock = openClock();
  const fired: number[] = [];
  clock.after(0, () => clock.close());
  clock.after(0, () => fired.push(1));
  await sleep(openClock(), 3);
  expect(fired).toEqual([]);
});
