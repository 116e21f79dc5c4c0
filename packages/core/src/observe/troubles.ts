import Denque from 'denque';
import type { Clock } from '../clock.js';
import { RecentMap } from '../recent-map.js';
import { type Account, highest, RANKED, RECENT } from './account.js';
import type { FailingActor, RecentDeadLetter, RecentFailure } from './stats.js';

const FAILING_SECONDS = 60;
/** A guess. An actor in a restart loop fails again before this many others have. */
const MAX_FAILING = 1024;

interface Failing {
  readonly last: RecentFailure;
  readonly bySecond: { readonly second: number; failures: number }[];
}

/** What has gone wrong on one thread lately. It keeps texts, and no error or argument. */
export class Troubles {
  readonly #clock: Clock;
  readonly #failures = new Denque<RecentFailure>([], { capacity: RECENT });
  readonly #deadLetters = new RecentMap<string, RecentDeadLetter>(RECENT);
  readonly #failing = new RecentMap<string, Failing>(MAX_FAILING);

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  failed(failure: Omit<RecentFailure, 'at'>): void {
    const last = { at: this.#clock.date(), ...failure };
    const bySecond = this.#lately(this.#failing.get(last.actor));
    const second = this.#second;
    if (bySecond.at(-1)?.second !== second) bySecond.push({ second, failures: 0 });
    bySecond.at(-1)!.failures++;
    this.#failures.push(last);
    this.#failing.delete(last.actor);
    this.#failing.set(last.actor, { last, bySecond });
  }

  /** Like ones are counted together, so that a flood of them does not hide the rest. */
  deadLetter(letter: Omit<RecentDeadLetter, 'at' | 'count'>): void {
    const key = `${letter.reason} ${letter.sender} ${letter.actor} ${letter.method}`;
    const count = 1 + (this.#deadLetters.get(key)?.count ?? 0);
    this.#deadLetters.delete(key);
    this.#deadLetters.set(key, { at: this.#clock.date(), ...letter, count });
  }

  read(): Pick<Account, 'failing' | 'recentFailures' | 'recentDeadLetters'> {
    const failing = [...this.#failing.values()].flatMap((each): FailingActor[] => {
      const { at, actor, className, error } = each.last;
      const failures = this.#lately(each).reduce((sum, second) => sum + second.failures, 0);
      return failures === 0 ? [] : [{ actor, className, failures, at, error }];
    });
    return {
      failing: highest(failing, RANKED, ({ failures }) => failures),
      recentFailures: this.#failures.toArray().reverse(),
      recentDeadLetters: [...this.#deadLetters.values()].reverse(),
    };
  }

  get #second(): number {
    return Math.floor(this.#clock.now() / 1000);
  }

  #lately(failing: Failing | undefined): Failing['bySecond'] {
    const since = this.#second - FAILING_SECONDS;
    return failing?.bySecond.filter(({ second }) => second > since) ?? [];
  }
}
