/** `ctx.timers`, without its generic types. */
import type { Codec } from '@corecast/wire';
import type { Address } from '../actor/address.js';
import type { Agenda } from '../actor/agenda.js';
import type { Method } from '../actor/method.js';
import type { Schedule } from '../actor/timers.js';
import { verbClass } from '../actor/verb.js';
import { checkMilliseconds, checkOptions } from '../options.js';
import { messageRefusal } from '../refusals.js';

type SetTimer = (method: Method, args: unknown[]) => void;

const TimerVerb = verbClass((set: SetTimer, method) => {
  return (...args: unknown[]) => set(method, args);
});

export function timersOf(actor: Address, codec: Codec, agenda: Agenda): object {
  const verb = (key: unknown, schedule: Schedule): object => {
    checkMilliseconds("A timer's delay", schedule.ms ?? Number.NaN);
    return new TimerVerb((method, args) => {
      try {
        agenda.setTimer(key, schedule, method, codec.keep(args));
      } catch (error) {
        throw messageRefusal(actor, method.name, error);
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
    cancel: (key: unknown) => agenda.cancelTimer(key),
  };
}
