import type { Ref } from '@corecast/core';
import type { Probe } from './probe.js';

export interface ReplayOptions {
  /** The classes of the instances among the arguments. A recording has only their names. */
  readonly classes?: readonly { readonly name: string; readonly prototype: object }[] | undefined;
}

/** A recorded message that has been sent again. */
export interface Step {
  readonly method: string;
  readonly args: readonly unknown[];
  /** An actor's path, if it was known. */
  readonly sender: string | undefined;
  /** When it was handled in the recorded run, in milliseconds since 1970. */
  readonly at: number;
  /** For an ask, the answer; for a stream, the first item. */
  readonly reply: Promise<unknown> | undefined;
  /** What the handler has failed with, if it has by now. */
  readonly error: unknown;
}

/** An actor that is given a recording's messages, and the test's, but no others. Iterating it takes step after step. */
export interface Replay<P = unknown> extends AsyncIterable<Step> {
  /** It changes if the recording goes on with another actor of the same path. */
  readonly ref: Ref<P>;
  /** Lets the recorded time pass, sends the next message and settles. Resolves to undefined after the last. */
  step(): Promise<Step | undefined>;
  /** What stands in for the recorded run's actor at a path, as an argument or as the parent. */
  probe<Other = unknown>(path: string): Probe<Other>;
}
