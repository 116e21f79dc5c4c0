import Denque from 'denque';
import type { Clock } from '../../base/clock.js';
import { messageOf } from '../../base/errors.js';
import { RecentMap } from '../../base/recent-map.js';
import { highest, RANKED, RECENT, type ThreadSnapshot, truncate } from './snapshot.js';
import type { FailingActor, RecentDeadLetter, RecentFailure } from './stats.js';

/** Failing actors are ranked by their failures within this time. */
const WINDOW_SECONDS = 60;
/** A guess. An actor in a restart loop fails again before this many others have. */
const MAX_FAILING = 1024;

interface FailureHistory {
  readonly last: RecentFailure;
  readonly bySecond: { readonly second: number; failures: number }[];
}

/** One thread's recent failures and dead letters. It stores only text, so that it keeps no error or argument alive. */
export class RecentErrors {
  readonly #clock: Clock;
  readonly #failures = new Denque<RecentFailure>([], { capacity: RECENT });
  readonly #deadLetters = new RecentMap<string, RecentDeadLetter>(RECENT);
  readonly #failing = new RecentMap<string, FailureHistory>(MAX_FAILING);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  addFailure(path: string, className: string, method: string | undefined, thrown: unknown): void {
    // `String` gives an error's name and message, and `messageOf` never throws.
    const error = truncate(messageOf({ toString: () => String(thrown) }));
    const last = {
      at: this.#clock.date(),
      actor: truncate(path),
      className,
      method: method && truncate(method),
      error,
    };
    const bySecond = this.#withinWindow(this.#failing.get(last.actor));
    const second = this.#second();
    if (bySecond.at(-1)?.second !== second) bySecond.push({ second, failures: 0 });
    bySecond.at(-1)!.failures++;
    this.#failures.push(last);
    this.#failing.delete(last.actor);
    this.#failing.set(last.actor, { last, bySecond });
  }

  /** Equal dead letters are counted in one entry, so that a flood of them does not hide the rest. */
  addDeadLetter(path: string, className: string, name: string, reason: string, from: string | undefined): void {
    const [actor, method, sender] = [truncate(path), truncate(name), from && truncate(from)];
    const key = `${reason} ${sender} ${actor} ${method}`;
    const count = 1 + (this.#deadLetters.get(key)?.count ?? 0);
    this.#deadLetters.delete(key);
    this.#deadLetters.set(key, { at: this.#clock.date(), actor, className, method, reason, sender, count });
  }

  read(): Pick<ThreadSnapshot, 'failing' | 'recentFailures' | 'recentDeadLetters'> {
    const failing = [...this.#failing.values()].flatMap((each): FailingActor[] => {
      const { at, actor, className, error } = each.last;
      const failures = this.#withinWindow(each).reduce((sum, second) => sum + second.failures, 0);
      return failures === 0 ? [] : [{ actor, className, failures, at, error }];
    });
    return {
      failing: highest(failing, RANKED, ({ failures }) => failures),
      recentFailures: this.#failures.toArray().reverse(),
      recentDeadLetters: [...this.#deadLetters.values()].reverse(),
    };
  }

  #second(): number {
    return Math.floor(this.#clock.now() / 1000);
  }

  #withinWindow(failing: FailureHistory | undefined): FailureHistory['bySecond'] {
    const since = this.#second() - WINDOW_SECONDS;
    return failing?.bySecond.filter(({ second }) => second > since) ?? [];
  }
}
