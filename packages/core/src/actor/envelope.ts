import type { Deferred } from '@corecast/wire';
import type { Address, ThreadId } from './address.js';
import type { Method } from './method.js';

/** The way back to the thread that asked. */
export interface ReturnPath {
  resolve(envelope: Envelope, value: unknown): void;
  reject(envelope: Envelope, error: unknown): void;
  abandoned?(): void;
  /** Sends one item of a stream, or throws `SerializationError`. Returns about how many bytes it takes, if it knows. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a way back that only passes items on has nothing to return
  emit?(envelope: Envelope, item: unknown): number | void;
}

/** Work that an actor has set itself, such as a timer's tick. No mailbox is too full for it. */
export interface Errand {
  /** The instance that set it. No other does it. */
  readonly owner: object;
  /** Runs in place of the method. */
  readonly run?: (...args: unknown[]) => unknown;
  /** Whether it is a message to the program, and so a dead letter if it is not handled. */
  readonly accounted: boolean;
  /** The message that it is a step of, whose priority and signal it shares. */
  readonly partOf?: Envelope | undefined;
}

/** What a message carries for those who watch it. Most have none: see `observe/escort.ts`. */
export interface Postmark {
  /** By the system's clock. */
  readonly sentAt: number;
  /** How many messages it stands for as a sample. */
  readonly weight: number;
  /** The sending thread and its count of postmarks, which together are the message's id. */
  readonly thread: ThreadId;
  readonly number: number;
  /** An actor's path. */
  readonly sender: string | undefined;
  /** The id of the message whose handler sent it. */
  readonly cause: string | undefined;
  /** How many messages have led to it, itself included. */
  readonly hops: number | undefined;
  readonly trace: string | undefined;
}

/** How a message is to be treated, where that is not the plain way. */
export class Terms {
  priority = 0;
  /** By the system's clock. */
  expiresAt = Infinity;
  /** For an ask with a `timeout` of its own: that, and when it ends by the system's clock. */
  timeoutMs = Infinity;
  deadline = Infinity;
  /** Whether it is one of a broadcast's copies. */
  broadcast = false;
  /** Answer when the mailbox has taken it. */
  push = false;
  /** For a stream: how many items the reader can take at first. */
  window = 0;
  /** For a stream: no item is made while those that are unread take this much. */
  windowBytes = Infinity;
  /** Whether it counts towards its pool's `maxQueue` until a routee begins on it. */
  counted = false;
  postmark: Postmark | undefined;
  hashKey: string | undefined;
  // These stay on the recipient's thread.
  errand: Errand | undefined;
  /** For a stream: the step of its generator that waits or runs. */
  step: Envelope | undefined;
  /** Whether the recipient's start has caused it: see `failure-origin.ts`. Only declared, since few have it. */
  declare fromStart?: true;
  /** Likewise: whether a handler of the method that failed last has sent it, to the same method. */
  declare repeats?: true;
  onCredit: ((items: number) => void) | undefined;
  /** Hears that the handler has settled, or has been dropped. */
  onHandled: ((failure?: { readonly error: unknown }) => void) | undefined;

  /** Whether a plain queue can keep them. */
  get plain(): boolean {
    return this.errand === undefined && this.expiresAt === Infinity && !this.push && !this.counted;
  }

  static ofErrand(errand: Errand): Terms {
    const terms = new Terms();
    terms.errand = errand;
    terms.priority = errand.partOf?.terms?.priority ?? 0;
    return terms;
  }

  /** By index: in code that seldom runs, and so is not optimised, destructuring a list takes microseconds. */
  static fromList(list: readonly unknown[]): Terms {
    const terms = new Terms();
    terms.timeoutMs = list[0] as number;
    terms.deadline = list[1] as number;
    if (list.length === 2) return terms;
    terms.priority = list[2] as number;
    terms.expiresAt = list[3] as number;
    terms.push = list[4] as boolean;
    terms.window = list[5] as number;
    terms.windowBytes = list[6] as number;
    terms.counted = list[7] as boolean;
    terms.hashKey = list[8] as string | undefined;
    terms.broadcast = list[9] as boolean;
    const { 10: sentAt, 11: weight, 12: thread, 13: number, 14: sender, 15: cause, 16: hops, 17: trace } = list;
    if (sentAt !== undefined)
      terms.postmark = { sentAt, weight, thread, number, sender, cause, hops, trace } as Postmark;
    return terms;
  }

  toList(): unknown[] {
    const { timeoutMs, deadline, priority, expiresAt, push, window, windowBytes, counted, hashKey, broadcast } = this;
    // A timeout is by far the commonest of them, and two numbers take the codec's short way.
    if (
      this.plain &&
      priority === 0 &&
      window === 0 &&
      hashKey === undefined &&
      !broadcast &&
      this.postmark === undefined
    )
      return [timeoutMs, deadline];
    const list: unknown[] = [
      timeoutMs,
      deadline,
      priority,
      expiresAt,
      push,
      window,
      windowBytes,
      counted,
      hashKey,
      broadcast,
    ];
    if (this.postmark === undefined) return list;
    const { sentAt, weight, thread, number, sender, cause, hops, trace } = this.postmark;
    list.push(sentAt, weight, thread, number, sender, cause, hops, trace);
    return list;
  }
}

/** Returns the latest time that an ask's progress can have been, and calls `report` with each closer one that it learns. */
export type Inquiry = (report: (at: number) => void) => number;

/** Hears that nobody waits for the answer. */
type Interest = Pick<AbortController, 'abort'> & Partial<AbortController> & { readonly inquiry?: Inquiry | undefined };

/** The ask id of a `tell`. */
export const NO_ASK = 0;

/** What a waiting message takes besides its arguments. An ask also has a promise and an entry at each end. */
const TELL_BYTES = 200;
export const ASK_BYTES = 600;

/** One message, on its recipient's thread. Its fields are only declared, since V8 runs initialisers as a call apart. */
export class Envelope {
  declare to: Address;
  declare readonly method: Method;
  declare readonly askId: number;
  /** Deferred while the classes of the arguments load. */
  declare args: unknown[] | Deferred;
  declare readonly terms: Terms | undefined;
  /** A dead letter may stay in the mailbox until it reaches the front, since taking it out would mean a search. */
  declare status: 'queued' | 'dead' | 'taken';
  /** About how much memory it takes. */
  declare bytes: number;
  /** What is charged with that while it waits. */
  declare account: { refund(bytes: number): void } | undefined;
  /** For `ask-timeout`: since when it has been stashed, in a handler that awaits, or next in line for a failed actor. */
  declare since: number | undefined;
  // These three are owned by the line that it waits in.
  declare next: Envelope | undefined;
  declare place: number;
  declare lineBytes: number;
  declare private returnPath: ReturnPath | undefined;
  declare private interest: Interest | undefined;

  constructor(
    to: Address,
    method: Method,
    args: unknown[] | Deferred,
    askId: number,
    returnPath?: ReturnPath,
    terms?: Terms,
    argsBytes = 0,
  ) {
    this.to = to;
    this.method = method;
    this.args = args;
    this.askId = askId;
    this.terms = terms;
    this.status = 'queued';
    this.bytes = argsBytes + (askId === NO_ASK ? TELL_BYTES : ASK_BYTES);
    this.account = undefined;
    this.since = undefined;
    this.next = undefined;
    this.place = 0;
    this.lineBytes = 0;
    this.returnPath = returnPath;
    this.interest = undefined;
  }

  /** Aborts when nobody waits for the answer any more. */
  get signal(): AbortSignal {
    const whole = this.terms?.errand?.partOf;
    if (whole !== undefined) return whole.signal;
    this.interest ??= new AbortController();
    return this.interest.signal!;
  }

  /** It is not handled here but sent on, and so has no `signal`. */
  passOn(onAbandoned: () => void, inquiry?: Inquiry): void {
    this.status = 'taken';
    this.interest = { abort: onAbandoned, inquiry };
  }

  /** For one that has been sent on: the way to ask where it has gone how it gets on. */
  get inquiry(): Inquiry | undefined {
    return this.interest?.inquiry;
  }

  resolve(value: unknown): void {
    this.takeReturnPath()?.resolve(this, value);
  }

  reject(error: unknown): void {
    this.takeReturnPath()?.reject(this, error);
  }

  /** Returns about how many bytes the item takes. */
  emit(item: unknown): number {
    return this.returnPath?.emit?.(this, item) ?? 0;
  }

  /** It no longer waits. */
  release(): void {
    this.account?.refund(this.bytes);
    this.account = undefined;
  }

  /** Whether an asker waits for the answer. */
  get awaited(): boolean {
    return this.returnPath !== undefined && this.askId !== NO_ASK;
  }

  /** The asker has given up: no answer is sent. */
  abandon(): void {
    this.takeReturnPath()?.abandoned?.();
  }

  /** Calls back when the answer is sent, or the asker has given up. Not for a stream. */
  whenSettled(callback: (answered: boolean) => void): void {
    const { returnPath } = this;
    this.returnPath = returnPath && {
      resolve(envelope, value) {
        returnPath.resolve(envelope, value);
        callback(true);
      },
      reject(envelope, error) {
        returnPath.reject(envelope, error);
        callback(true);
      },
      abandoned: () => callback(false),
    };
  }

  abortSignal(): void {
    this.interest ??= new AbortController();
    this.interest.abort();
  }

  private takeReturnPath(): ReturnPath | undefined {
    const returnPath = this.returnPath;
    this.returnPath = undefined;
    return returnPath;
  }
}

/** Whether nobody gets what its handler returns or throws. A push is answered on arrival, and a stream by its steps. */
export function isUnanswered({ askId, terms }: Envelope): boolean {
  return askId === NO_ASK ? terms?.errand?.partOf === undefined : terms?.push === true;
}
