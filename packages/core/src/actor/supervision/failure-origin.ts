/**
 * Tells the failures that an actor brings on itself from those that its callers bring. Only the first kind comes back
 * with each restart, so only that kind should be backed off.
 *
 * Until an instance takes a message from another actor, whatever it sends itself follows from its start: a tell to
 * `ctx.self`, a timer, a piped promise, a watch. A tell or a `TERMINATED` message can outlast its instance, and then counts
 * only if the new instance has sent itself the same method again. So a backlog is worked off at full speed.
 *
 * A handler that tells its actor the same method again and then throws makes a loop too, whoever sent the first message.
 *
 * An actor's first instance is not tracked, which costs a loop one more restart and costs other actors nothing.
 */

import type { FailureOrigin } from '../../protocol/control.js';
import { type Envelope, NO_ASK } from '../../protocol/envelope.js';

/** An instance that has handled this many of its own messages is past its start. A guess. */
const MESSAGES_OF_A_START = 100;

/**
 * `from-start`: the recipient's own start has caused the message. `repeat`: a handler of the method that failed last has
 * sent it, to the same method. Few envelopes have a mark, so it is not a field.
 */
type Mark = 'from-start' | 'repeat';

const marks = new WeakMap<Envelope, Mark>();

function setMark(envelope: Envelope, mark: Mark): void {
  marks.set(envelope, mark);
  // A tell with no headers may be packed in a backlog, and then gets another envelope.
  envelope.ensureHeaders();
}

/** Follows one instance that replaces a failed one. */
export class OriginTracker {
  readonly #failedMethod: string | undefined;
  readonly #selfTellsCrossThreads: boolean;
  /** Whether the messages of its callers are known not to be answers to its start. */
  #hasIndependentInput: boolean;
  /** Whether all that it has handled follows from its start. */
  #inStart = true;
  /** The methods that it has sent itself in that time. */
  readonly #sent = new Set<string>();
  #ownMessages = 0;
  #hasSucceeded = false;
  /** The origin and the method of the last message that it began, unless that has failed. */
  #origin: FailureOrigin | undefined;
  #method = '';

  /** @param marksAreLost for an actor whose tells to itself pass through another thread, and so arrive unmarked */
  constructor(failedMethod: string | undefined, messagesWaited: boolean, selfTellsCrossThreads: boolean) {
    this.#failedMethod = failedMethod;
    this.#hasIndependentInput = messagesWaited;
    this.#selfTellsCrossThreads = selfTellsCrossThreads;
  }

  /** Whether a message that the instance sends itself now could be part of a loop. */
  get needsMarks(): boolean {
    return this.#inStart || !this.#hasSucceeded;
  }

  /** For a message that the instance causes itself to get. */
  mark(envelope: Envelope): void {
    const { name } = envelope.method;
    if (this.#inStart) {
      this.#sent.add(name);
      setMark(envelope, 'from-start');
    } else if (!this.#hasSucceeded && name === this.#method && name === this.#failedMethod) {
      setMark(envelope, 'repeat');
    }
  }

  /** Input has reached the instance outside its mailbox. */
  inputArrived(): void {
    this.#hasIndependentInput = true;
    this.#inStart = false;
  }

  /** A message's handler is about to run, so the one before has ended. */
  begins(envelope: Envelope): void {
    if (this.#origin !== undefined && (this.#origin !== 'self' || this.#method === this.#failedMethod))
      this.#hasSucceeded = true;
    this.#origin = this.#originOf(envelope);
    this.#method = envelope.method.name;
    if (this.#origin !== 'self' || marks.get(envelope) === 'repeat' || ++this.#ownMessages > MESSAGES_OF_A_START) {
      this.#inStart = false;
    }
  }

  handlerFailed(): FailureOrigin {
    const origin = this.#origin ?? 'caller';
    this.#origin = undefined;
    return origin === 'self' && this.#hasSucceeded ? 'self-after-success' : origin;
  }

  escalated(childOrigin: FailureOrigin): FailureOrigin {
    if (!this.#inStart) return 'caller';
    if (childOrigin === 'start') return 'self';
    return childOrigin === 'caller' ? this.#originOfInput() : childOrigin;
  }

  #originOf(envelope: Envelope): FailureOrigin {
    const { name } = envelope.method;
    const mark = marks.get(envelope);
    if (mark === 'repeat' && name === this.#failedMethod && !this.#hasSucceeded) return 'self';
    if (mark === 'from-start') return this.#sent.has(name) ? 'self' : 'caller';
    if (!this.#inStart) return this.#originOfInput();
    if (envelope.self !== undefined) return 'self';
    return this.#selfTellsCrossThreads && envelope.askId === NO_ASK && this.#sent.has(name)
      ? 'self'
      : this.#originOfInput();
  }

  #originOfInput(): FailureOrigin {
    return this.#hasIndependentInput ? 'caller' : 'unknown';
  }
}
