import type { Codec } from '@corecast/wire';
import type { BackgroundWork } from '../actor/background-work.js';
import type { Schedule } from '../actor/timers.js';
import { checkMilliseconds, checkOptions } from '../base/options.js';
import { messageRefusal } from '../messaging/refusals.js';
import { verbClass } from '../messaging/verb.js';
import type { Address } from '../protocol/address.js';
import type { Method } from '../protocol/method.js';

type SetTimer = (method: Method, args: unknown[]) => void;

const TimerVerb = verbClass((set: SetTimer, method) => {
  return (...args: unknown[]) => set(method, args);
});

/** `ctx.timers`, without its generic types. */
export function timerVerbs(to: Address, codec: Codec, work: BackgroundWork): object {
  const verb = (key: unknown, schedule: Schedule): object => {
    checkMilliseconds("A timer's delay", schedule.ms ?? Number.NaN);
    return new TimerVerb((method, args) => {
      try {
        work.setTimer(key, schedule, method, codec.keep(args));
      } catch (error) {
        throw messageRefusal({ to, method }, error);
      }
    });
  };
  return {
    once: (key: unknown, ms: number) => verb(key, { ms, repeat: 'never' }),
    every(key: unknown, ms: number, options: { fixedRate?: boolean } = {}) {
      checkOptions('timers.every', options, ['fixedRate']);
      if (ms === 0) throw new RangeError('A timer cannot repeat every 0 ms');
      return verb(key, { ms, repeat: options.fixedRate ? 'fixed-rate' : 'fixed-delay' });
    },
    cancel: (key: unknown) => work.cancelTimer(key),
  };
}
