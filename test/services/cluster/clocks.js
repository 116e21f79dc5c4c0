/** To a thread, a suspension is a jump of the wall clock and the uptime that the monotonic clock does not make. */
import os from 'node:os';
import { Actor } from 'corecast';

/** For the calling thread. Returns the function that undoes it. */
export function shiftClocks({ dateMs = 0, uptimeMs = 0 }) {
  const use = (now, uptime) => {
    Date.now = now;
    os.uptime = uptime;
  };
  const [now, uptime] = [Date.now, os.uptime];
  use(
    () => now() + dateMs,
    () => uptime() + uptimeMs / 1000,
  );
  return () => use(now, uptime);
}

export class ClockShifter extends Actor {
  static module = import.meta.url;

  shift(by) {
    shiftClocks(by);
  }
}
