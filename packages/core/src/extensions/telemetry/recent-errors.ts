import Denque from 'denque';
import type { Clock } from '../../base/clock.js';
import { ActorInitError } from '../../base/errors.js';
import { RecentMap } from '../../base/recent-map.js';
import type { ActorName } from '../../protocol/address.js';
import { errorText } from './error-text.js';
import { highest, RANKED, RECENT, type ThreadSnapshot, truncate } from './snapshot.js';
import type { FailingActor, RecentDeadLetter, RecentFailure } from './stats.js';

/** Failing actors are ranked by their failures within this time. */
const WINDOW_SECONDS = 60;
/** A guess. An actor in a restart loop fails again before this many others have. */
const MAX_FAILING = 1024;

interface FailureHistory {
  readonly last: RecentFailure;
  readonly bySecond: { readonly second: number; failures: number; restarts: number }[];
  failedToStart: boolean;
  stopped: boolean;
}

/** One thread's recent failures and dead letters. It stores only text, so that it keeps no error or argument alive. */
export class RecentErrors {
  readonly #clock: Clock;
  readonly #failures = new Denque<RecentFailure>([], { capacity: RECENT });
  readonly #deadLetters = new RecentMap<string, RecentDeadLetter>(RECENT);
  readonly #failing = new RecentMap<string, FailureHistory>(MAX_FAILING);
  #lastFailureSecond = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  addFailure(path: string, className: string, method: string | undefined, thrown: unknown): void {
    const error = truncate(errorText(thrown));
    const last = {
      at: this.#clock.date(),
      actor: truncate(path),
      className,
      method: method && truncate(method),
      error,
    };
    const bySecond = this.#withinWindow(this.#failing.get(last.actor));
    const second = this.#second();
    if (bySecond.at(-1)?.second !== second) bySecond.push({ second, failures: 0, restarts: 0 });
    bySecond.at(-1)!.failures++;
    const failedToStart = method === undefined && thrown instanceof ActorInitError;
    this.#failures.push(last);
    this.#failing.delete(last.actor);
    this.#failing.set(last.actor, { last, bySecond, failedToStart, stopped: false });
    this.#lastFailureSecond = second;
  }

  /** A restart is counted in the second of the failure that it follows. */
  noteStart(actor: ActorName, isRestart: boolean): void {
    const history = this.#historyOf(actor);
    if (history === undefined) return;
    history.failedToStart = history.stopped = false;
    if (isRestart) history.bySecond.at(-1)!.restarts++;
  }

  noteStop(actor: ActorName): void {
    const history = this.#historyOf(actor);
    if (history !== undefined) history.stopped = true;
  }

  /** Every start and stop comes here, so it builds no path unless an actor has failed lately. */
  #historyOf(actor: ActorName): FailureHistory | undefined {
    if (this.#failing.size === 0) return undefined;
    if (this.#second() - this.#lastFailureSecond > WINDOW_SECONDS) this.#failing.clear();
    return this.#failing.get(truncate(actor.path));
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
      const { failedToStart, stopped } = each;
      const seconds = this.#withinWindow(each);
      const failures = seconds.reduce((sum, second) => sum + second.failures, 0);
      const restarts = seconds.reduce((sum, second) => sum + second.restarts, 0);
      return failures === 0 ? [] : [{ actor, className, failures, restarts, failedToStart, stopped, at, error }];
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
