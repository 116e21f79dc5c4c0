import { CorecastError } from '../../base/errors.js';
import { hashOf, rendezvous } from '../../base/hash.js';
import type { RouterName } from '../../config/index.js';
import { slotsBehind } from '../../messaging/ref-route.js';
import type { Address } from '../../protocol/address.js';
import { Envelope, NO_ASK } from '../../protocol/envelope.js';
import type { ThreadRuntime } from '../../runtime/thread-runtime.js';
import { copyArgs, type Routee, sendToRoutee } from './forwarding.js';
import type { GroupPlan } from './plan.js';

/** How many calls of a map a router's routees can run at once, if the least of them runs `each`. A map has one `hashKey`. */
export function parallelismOf(router: RouterName, routees: number, each: number): number {
  return router === 'broadcast' || router === 'consistent-hashing' ? each : routees * each;
}

/** Picks a routee at the send. Each sending thread has its own, and so goes round the routees by itself. */
export class RoutingLogic {
  readonly #runtime: ThreadRuntime;
  readonly #name: GroupPlan['router'];
  readonly #fixed: readonly Pick<Address, 'id'>[] | undefined;
  /** By ask id, for each broadcast that awaits its answer: aborts its copies. */
  readonly #broadcasts = new Map<number, AbortController>();
  #lastIndex = -1;

  /** @param fixed the routees, if none can be added */
  constructor(runtime: ThreadRuntime, name: GroupPlan['router'], fixed: readonly Pick<Address, 'id'>[] | undefined) {
    this.#runtime = runtime;
    this.#name = name;
    this.#fixed = fixed;
  }

  send(envelope: Envelope, routees: readonly Routee[]): void {
    const runtime = this.#runtime;
    if (routees.length === 0) {
      this.#refuse(envelope, 'it has none');
    } else if (this.#name === 'round-robin') {
      if (++this.#lastIndex >= routees.length) this.#lastIndex = 0;
      sendToRoutee(runtime, envelope, routees[this.#lastIndex]!);
    } else if (this.#name === 'random') {
      sendToRoutee(runtime, envelope, routees[Math.floor(runtime.random() * routees.length)]!);
    } else if (this.#name === 'broadcast') {
      this.#broadcast(envelope, routees);
    } else if (envelope.headers?.hashKey === undefined) {
      this.#refuse(envelope, 'it routes by key, so send with ref.with({ hashKey })');
    } else {
      sendToRoutee(runtime, envelope, this.#pickByHash(hashOf(envelope.headers.hashKey, 0), routees));
    }
  }

  cancel(askId: number): void {
    this.#broadcasts.get(askId)?.abort();
  }

  /** A key keeps its routee while others come and go. */
  #pickByHash(hash: number, routees: readonly Routee[]): Routee {
    const fixed = this.#fixed;
    if (fixed === undefined) return rendezvous(hash, routees, pathOfRoutee);
    if (fixed.length === routees.length) return routees[hash % routees.length]!;
    const { id } = fixed[hash % fixed.length]!;
    return routees.find(({ address }) => address.id === id) ?? rendezvous(hash, routees, pathOfRoutee);
  }

  #broadcast(envelope: Envelope, routees: readonly Routee[]): void {
    const { asks, codec, codecs } = this.#runtime;
    const { method, askId, headers } = envelope;
    if (headers?.window) {
      this.#refuse(envelope, 'a stream comes from one routee, and it broadcasts');
      return;
    }
    // What a child process would refuse must be refused before any routee gets it.
    const strictest = codecs.forAll(routees.flatMap(slotsBehind));
    if (strictest !== codec) copyArgs(strictest, envelope);
    // A buffer can be transferred only once, so it is transferred to here, and each routee gets a copy.
    const args = codec.unwrap(envelope.args);
    const copies = routees.map(
      ({ address }) => new Envelope(address, method, args, headers?.copyWith({ broadcast: true })),
    );
    if (askId === NO_ASK) {
      for (const [index, copy] of copies.entries()) sendToRoutee(this.#runtime, copy, routees[index]!);
      return;
    }

    const controller = new AbortController();
    // `ask-timeout` moves to the copies, since only they can tell whether they make progress.
    const timeout = asks.setDefaultTimeout(askId, false) ? undefined : Infinity;
    const onProgress = asks.get(askId)?.onProgress ?? asks.get(askId)?.onItem;
    const answers = copies.map((copy, index) =>
      asks.send(copy, { timeout, signal: controller.signal, route: routees[index]!.route, onProgress }),
    );
    this.#broadcasts.set(askId, controller);
    const firstError = (failure: AggregateError): Promise<never> => Promise.reject(failure.errors[0]);
    const answer = headers?.push ? Promise.all(answers).then(() => {}) : Promise.any(answers).catch(firstError);
    void answer
      .then(
        (value) => asks.receive(askId, 'result', value),
        (error) => asks.receive(askId, 'error', error),
      )
      .then(() => {
        this.#broadcasts.delete(askId);
        // Nobody is left to give the other copies up, if their routees hang.
        if (timeout === Infinity && !headers?.push) for (const copy of copies) asks.setDefaultTimeout(copy.askId, true);
      });
  }

  #refuse(envelope: Envelope, why: string): void {
    const { reporter, peers } = this.#runtime;
    const error = new CorecastError(
      'NO_ROUTEE',
      `${envelope.to.path} has no routee for ${envelope.method.name}(): ${why}`,
    );
    reporter.deadLetter(peers.local.accept(envelope), 'no-routee', error);
  }
}

function pathOfRoutee({ address }: Routee): string {
  return address.path;
}
