import { isAlive, stageOf } from '../supervision/world.js';

const EXPECTED_CODES = ['ACTOR_STOPPED', 'ASK_TIMEOUT', 'MAILBOX_FULL', 'NO_ROUTEE', 'THREAD_LOST'];

/** All that the run knows of corecast's insides: a thread's liveness, clock and table sizes, which no API shows. */
function threadBehind(ref) {
  const stage = stageOf(ref);
  return {
    alive: () => isAlive(stage),
    after: (ms, callback) => stage.clock.after(ms, callback),
    census: () => stage.census(),
  };
}

/** The books of one random run. */
export class Accounts {
  faults = [];
  /** How often each kind of thing happened, to show that the runs reach it. */
  seen = {};
  totals = { sent: 0, handled: 0, deadLetters: 0, lost: 0 };
  threadOf = threadBehind;
  #open = new Map();
  #unsettled = new Set();
  #generators = new Set();
  #enlisted = [];
  /** Since the last audit. */
  #deaths = 0;
  /** A large message that a pinned thread left unread when it ended is a dead letter without its arguments. */
  #blanks = 0;

  complain(fault) {
    this.faults.push(fault);
  }

  count(what) {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  /** @param safe whether no thread's death can lose it */
  sent(what, safe) {
    this.#open.set(++this.totals.sent, { what, safe });
    return this.totals.sent;
  }

  handled(number) {
    this.#close(number, 'handled');
  }

  deadLetter(number, reason) {
    this.count(reason);
    if (typeof number === 'number') this.#close(number, 'deadLetters');
    else this.#blanks++;
  }

  killing() {
    this.#deaths++;
  }

  /** Takes a promise that has to settle, unless its thread ends. */
  track(what, promise, thread) {
    const entry = { what, thread };
    const settled = () => void this.#unsettled.delete(entry);
    this.#unsettled.add(entry);
    promise.then(settled, (error) => {
      if (EXPECTED_CODES.includes(error?.code)) this.count(error.code);
      else if (error?.message !== 'boom') this.complain(`${what} rejected with ${error}`);
      settled();
    });
  }

  generatorOpened(thread) {
    const entry = { thread };
    this.#generators.add(entry);
    return () => this.#generators.delete(entry);
  }

  nap(thread, ms) {
    return new Promise((resolve) => thread.after(ms, resolve));
  }

  enlist(thread) {
    return this.#enlisted.push(thread) - 1;
  }

  tables(numbers) {
    return numbers.map((number) => this.#enlisted[number].census());
  }

  /** Call when nothing is under way. */
  audit() {
    for (const [number, { what, safe }] of this.#open) {
      if (!safe && this.#blanks-- > 0) this.totals.deadLetters++;
      else if (this.#deaths > 0 && !safe) this.totals.lost++;
      else this.complain(`message ${number}, a ${what}, is unaccounted for`);
    }
    for (const { what, thread } of this.#unsettled)
      if (thread?.alive() ?? true) this.complain(`${what} has not settled`);
    for (const { thread } of this.#generators) if (thread.alive()) this.complain('a generator was left open');
    for (const table of [this.#open, this.#unsettled, this.#generators]) table.clear();
    this.#deaths = this.#blanks = 0;
  }

  #close(number, outcome) {
    if (this.#open.delete(number)) this.totals[outcome]++;
    else this.complain(`message ${number} counts twice, the second time among the ${outcome}`);
  }
}
