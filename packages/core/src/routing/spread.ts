import type { Address } from '../actor/address.js';
import { NO_ASK, Terms } from '../actor/envelope.js';
import { CorecastError } from '../errors.js';
import { hashOf } from '../hash.js';
import { envelopeFor, forward, type Letter, type Target } from './letter.js';
import type { GroupPlan } from './plan.js';
import type { RoutingVenue } from './routing-venue.js';

/** The routers that choose at the send. Each sending thread has its own, and so goes round by itself. */
export class Spread {
  readonly #venue: RoutingVenue;
  readonly #name: GroupPlan['router'];
  readonly #fixed: readonly Pick<Address, 'id'>[] | undefined;
  /** For each broadcast that awaits its answer, how to take its copies back. */
  readonly #broadcasts = new Map<number, AbortController>();
  #turn = -1;

  /** @param fixed the targets, if none can be added */
  constructor(venue: RoutingVenue, name: GroupPlan['router'], fixed: readonly Pick<Address, 'id'>[] | undefined) {
    this.#venue = venue;
    this.#name = name;
    this.#fixed = fixed;
  }

  send(letter: Letter, targets: readonly Target[]): void {
    const venue = this.#venue;
    if (targets.length === 0) {
      this.#refuse(letter, 'it has none');
    } else if (this.#name === 'round-robin') {
      if (++this.#turn >= targets.length) this.#turn = 0;
      forward(venue, letter, targets[this.#turn]!);
    } else if (this.#name === 'random') {
      forward(venue, letter, targets[Math.floor(venue.random() * targets.length)]!);
    } else if (this.#name === 'broadcast') {
      this.#broadcast(letter, targets);
    } else if (letter.terms?.hashKey === undefined) {
      this.#refuse(letter, 'it routes by key, so send with ref.with({ hashKey })');
    } else {
      forward(venue, letter, this.#pickByHash(hashOf(letter.terms.hashKey, 0), targets));
    }
  }

  cancel(askId: number): void {
    this.#broadcasts.get(askId)?.abort();
  }

  /** A key keeps its target while others come and go. */
  #pickByHash(hash: number, targets: readonly Target[]): Target {
    const fixed = this.#fixed;
    if (fixed === undefined) return rendezvous(hash, targets);
    if (fixed.length === targets.length) return targets[hash % targets.length]!;
    const { id } = fixed[hash % fixed.length]!;
    return targets.find(({ address }) => address.id === id) ?? rendezvous(hash, targets);
  }

  #broadcast(letter: Letter, targets: readonly Target[]): void {
    const { asks, codec } = this.#venue;
    const { method, askId, terms } = letter;
    if (terms?.window) {
      this.#refuse(letter, 'a stream comes from one routee, and it broadcasts');
      return;
    }
    // A buffer can move only once, so it moves here, and each routee gets a copy.
    const args = codec.unwrap(letter.args);
    const ownTerms = (): Terms | undefined => terms && Object.assign(new Terms(), terms, { broadcast: true });
    if (askId === NO_ASK) {
      for (const target of targets) forward(this.#venue, { ...letter, args, terms: ownTerms() }, target);
      return;
    }
    const interest = new AbortController();
    // Only the copies can tell whether they make progress.
    const timeout = asks.setDefaultTimeout(askId, false) ? undefined : Infinity;
    const answers = targets.map(({ address, router: route }) => {
      const options = { timeout, signal: interest.signal, route };
      return asks.send(address, method, args, options, undefined, ownTerms());
    });
    this.#broadcasts.set(askId, interest);
    const first = (failure: AggregateError): Promise<never> => Promise.reject(failure.errors[0]);
    const answer = terms?.push ? Promise.all(answers).then(() => {}) : Promise.any(answers).catch(first);
    void answer
      .then(
        (value) => asks.take(askId)?.resolve(value),
        (error) => asks.take(askId)?.reject(error),
      )
      .then(() => {
        this.#broadcasts.delete(askId);
        // Nobody is left to give the others up, if their routees hang.
        if (timeout === Infinity && !terms?.push)
          for (const id of asks.idsWith(interest.signal)) asks.setDefaultTimeout(id, true);
      });
  }

  #refuse(letter: Letter, why: string): void {
    const error = new CorecastError('NO_ROUTEE', `${letter.to.path} has no routee for ${letter.method.name}(): ${why}`);
    this.#venue.reports.deadLetter(envelopeFor(this.#venue, letter), 'no-routee', error);
  }
}

/** Each target scores the key, and the highest wins: a target that leaves gives up only its own keys. */
function rendezvous(hash: number, targets: readonly Target[]): Target {
  let [best, bestScore] = [targets[0]!, -1];
  for (const target of targets) {
    const score = hashOf(target.address.path, hash);
    if (score > bestScore) [best, bestScore] = [target, score];
  }
  return best;
}
