import type { Cause } from './control.js';

/** The usual size of a batch's inputs. Several batches must fit in a sender's part of the shared queue. */
export const BATCH_BYTES = 16 * 1024;

/**
 * The answer to a *batch*: an ask with the header `batch`, whose first argument is a list of inputs for its method. The
 * recipient handles them in order, and may stop after any.
 */
export type BatchReply = [
  values: unknown[],
  /** How many such inputs would make a good batch. */
  nextSize: number,
  /** That of the input after the last value, if it has failed. The inputs after that have not been begun. */
  failure?: Cause,
];
