/** What a soak run records. It is in shared memory, so that it outlives the threads that write it. */

/** One talker runs on each of these dispatchers. The last three are named for the way their threads are killed. */
export const TALKERS = ['main', 'steady', 'exit', 'out-of-memory', 'watchdog'];

export const FAULTS = ['hung asks', 'duplicated or reordered', 'lost without a death', 'corrupt', 'other errors'];

const STREAMS = TALKERS.length ** 2;
const counters = (length) => new Int32Array(new SharedArrayBuffer(length * 4));

export function createLedger() {
  return {
    /** By talker: how often it has been built. */
    lives: counters(TALKERS.length),
    /** By stream: the last number sent, the last received, and how many were received. */
    sent: counters(STREAMS),
    received: counters(STREAMS),
    handled: counters(STREAMS),
    /** By stream: how many asks were answered. */
    answered: counters(STREAMS),
    faults: counters(FAULTS.length),
    /** When the dying thread last ran, on the clock that all threads share. */
    lastBreath: new BigInt64Array(new SharedArrayBuffer(8)),
  };
}

/** A stream is the messages from one talker to another. */
export function streamOf(from, to) {
  return from * TALKERS.length + to;
}
