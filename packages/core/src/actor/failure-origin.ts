/**
 * Tells the failures that an actor brings on itself from those that its callers bring. Only the first kind comes back
 * with each restart, so only that kind should wait.
 *
 * An instance is *undisturbed* until it takes a message from another. Whatever it sets itself until then follows from
 * its start: a tell to `ctx.self`, a timer, a piped promise, a watch. A tell or a notice can outlast its instance, and
 * then counts only if the new instance has sent itself the same method again. So a backlog is worked off at full speed.
 *
 * A handler that tells its actor the same method again and then throws makes a loop too, whoever sent the first message.
 *
 * An actor's first instance is not tracked, which costs a loop one more restart and costs other actors nothing.
 */
import { type Envelope, NO_ASK, Terms } from './envelope.js';
import type { Method } from './method.js';

/**
 * - `start`: the instance could not start.
 * - `self`: work that follows from the start has failed.
 * - `self-after-success`: likewise, but a caller's message or the failing method has succeeded since the last failure.
 * - `unknown`: a caller's message, with none waiting before the start. It may be another actor's answer to that start.
 * - `caller`: any other.
 */
export const FAILURE_ORIGINS = ['start', 'self', 'self-after-success', 'unknown', 'caller'] as const;

export type FailureOrigin = (typeof FAILURE_ORIGINS)[number];

/** An instance that has got through this many of its own messages is past its start. A guess. */
const MESSAGES_OF_A_START = 100;

/** Follows one instance that replaces a failed one. */
export class OriginTracker {
  readonly #failedMethod: string | undefined;
  /** Whether its input is known not to be an answer to its start. */
  #hasOwnInput: boolean;
  readonly #goesByName: boolean;
  /** The methods that the instance has sent itself while undisturbed. */
  readonly #sent = new Set<string>();
  #undisturbed = true;
  #ownMessages = 0;
  #succeeded = false;
  /** The origin and the method of the last message begun, unless that has failed. */
  #origin: FailureOrigin | undefined;
  #method = '';

  /** @param goesByName for an actor whose tells to itself pass through the gateway, and so lose their mark */
  constructor(failedMethod: string | undefined, mailWaited: boolean, goesByName: boolean) {
    this.#failedMethod = failedMethod;
    this.#hasOwnInput = mailWaited;
    this.#goesByName = goesByName;
  }

  /** Whether a message that the instance sends itself now could be part of a loop. */
  get marks(): boolean {
    return this.#undisturbed || !this.#succeeded;
  }

  /** Returns the terms for a message that the instance causes itself to get. */
  mark({ name }: Method, terms: Terms | undefined): Terms | undefined {
    if (!this.#undisturbed) {
      const repeats = !this.#succeeded && name === this.#method && name === this.#failedMethod;
      return repeats ? Object.assign(terms ?? new Terms(), { repeats }) : terms;
    }
    this.#sent.add(name);
    return Object.assign(terms ?? new Terms(), { fromStart: true });
  }

  /** Input has reached the instance outside its mailbox. */
  disturb(): void {
    this.#hasOwnInput = true;
    this.#undisturbed = false;
  }

  /** A message's handler is about to run, so the one before has ended. */
  begins(envelope: Envelope): void {
    if (this.#origin !== undefined && (this.#origin !== 'self' || this.#method === this.#failedMethod))
      this.#succeeded = true;
    this.#origin = this.#originOf(envelope);
    this.#method = envelope.method.name;
    if (this.#origin !== 'self' || envelope.terms?.repeats || ++this.#ownMessages > MESSAGES_OF_A_START)
      this.#undisturbed = false;
  }

  handlerFailed(): FailureOrigin {
    const origin = this.#origin ?? 'caller';
    this.#origin = undefined;
    return origin === 'self' && this.#succeeded ? 'self-after-success' : origin;
  }

  escalated(childOrigin: FailureOrigin): FailureOrigin {
    if (!this.#undisturbed) return 'caller';
    if (childOrigin === 'start') return 'self';
    return childOrigin === 'caller' ? this.#originOfInput : childOrigin;
  }

  #originOf({ method, terms, askId }: Envelope): FailureOrigin {
    if (terms?.repeats && method.name === this.#failedMethod && !this.#succeeded) return 'self';
    if (terms?.fromStart) return this.#sent.has(method.name) ? 'self' : 'caller';
    if (!this.#undisturbed) return this.#originOfInput;
    if (terms?.errand !== undefined) return 'self';
    return this.#goesByName && askId === NO_ASK && this.#sent.has(method.name) ? 'self' : this.#originOfInput;
  }

  get #originOfInput(): FailureOrigin {
    return this.#hasOwnInput ? 'caller' : 'unknown';
  }
}
