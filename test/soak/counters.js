/** What a soak run records. It is in shared memory, so that it outlives the threads that write it. */

/** One talker runs on each of these dispatchers. The last three are named for the way their threads are killed. */
export const TALKERS = ['main', 'steady', 'exit', 'out-of-memory', 'watchdog'];

export const FAULTS = ['hung asks', 'duplicated or reordered', 'lost without a death', 'corrupt', 'other errors'];

const STREAMS = TALKERS.length ** 2;
const int32s = (length) => new Int32Array(new SharedArrayBuffer(length * 4));

export function createCounters() {
  return {
    /** By talker: how often it has been built. */
    incarnations: int32s(TALKERS.length),
    /** By stream: the last number sent, the last received, and how many were received. */
    sent: int32s(STREAMS),
    received: int32s(STREAMS),
    handled: int32s(STREAMS),
    /** By stream: how many asks were answered. */
    answered: int32s(STREAMS),
    faults: int32s(FAULTS.length),
    /** When the dying thread last ran, on the clock that all threads share. */
    lastRanAt: new BigInt64Array(new SharedArrayBuffer(8)),
  };
}

/** A stream is the messages from one talker to another. */
export function streamOf(from, to) {
  return from * TALKERS.length + to;
}
