export type Class = abstract new (...args: never[]) => object;

/** A ref's representation in a message: a list of values that can travel, which may include other refs. */
export type RefForm = readonly unknown[];

/** What the codec cannot know by itself: which objects are refs, and how another thread finds a class. */
export interface CodecHost {
  isRef(value: object): boolean;
  /** Whether a receiver on the same thread can share the value, although it is not a primitive. */
  isImmutable?(value: unknown): boolean;
  /** Throws `Unsendable` for a ref that may not travel; the codec adds the path. */
  flattenRef(ref: object): RefForm;
  reviveRef(form: RefForm): object;
  /** The ref as a receiver on the same thread gets it. May throw like `flattenRef`. */
  copyRef(ref: object): object;
  /** An opaque key, if instances of exactly this class may travel. May throw `Unsendable` to say why they may not. */
  keyOf(type: Class): string | undefined;
  /** The class, if this thread has loaded it. */
  classFor(key: string): Class | undefined;
  /** Loads the class, so that `classFor` returns it. */
  load(key: string): Promise<void>;
}

export interface CodecLimits {
  /** The encoded size of one message. Refs, and memory that is moved or shared, do not count. */
  maxBytes: number;
  /**
   * How many objects may lie one inside the other: at most 500. The codec recurses, and that many levels of the
   * costliest kind were measured to take half of the main thread's stack. A worker's stack is four times as large.
   */
  maxDepth: number;
  /** Whether the values go to or from a child process, as `between-processes.ts` describes. */
  betweenProcesses?: boolean;
}

/** The part of the host that encoding uses. */
export type SendingHost = Pick<CodecHost, 'isRef' | 'flattenRef' | 'keyOf'>;
