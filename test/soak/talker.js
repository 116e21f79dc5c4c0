import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { Actor, AskTimeoutError, ThreadLostError } from 'corecast';
import { FAULTS, microseconds, openCounters, streamOf } from './counters.js';
import { payloadOf } from './payload.js';

const BURST = 10;
/** Leaves a small machine the time to start threads, which is what the run measures. */
const PAUSE_MS = 10;

/** Sends numbered messages to every other talker, checks those that it gets, and takes its thread down on request. */
export class Talker extends Actor {
  static module = import.meta.url;
  #index;
  #counters;
  #registry;
  #incarnation;
  #talking = true;
  #conversations;
  /** By sender: which of its lives the last message came from. */
  #heardFrom = [];
  /** By receiver: the number of the last ask. */
  #asked = [];

  constructor(index, storage, registry) {
    super();
    this.#index = index;
    this.#counters = openCounters(storage);
    this.#registry = registry;
    this.#incarnation = this.#counters.incarnations.increment(index);
    this.#counters.pids.set(index, process.pid);
  }

  preStart() {
    this.#conversations = this.#registry.ask.talkers().then((talkers) => {
      return Promise.all(talkers.map((peer, to) => to !== this.#index && this.#talkTo(peer, to)));
    });
  }

  take(from, incarnation, number, lastAsk, payload) {
    const { received, handled } = this.#counters;
    const stream = streamOf(from, this.#index);
    const last = received.get(stream);
    received.set(stream, number);
    const what = `message ${number} from talker ${from}, after ${last}`;
    // An ask that is still queued when its sender dies is a dead letter, and the tells behind it are handled.
    const latestAllowed = lastAsk === last + 1 ? last + 2 : last + 1;
    if (number <= last) this.#fault('duplicated or reordered', what);
    // Any other gap needs a death, of the sender or of this talker, since the last message.
    else if (number > latestAllowed && this.#heardFrom[from] === incarnation) this.#fault('lost without a death', what);
    if (!isDeepStrictEqual(payload, payloadOf(number))) this.#fault('corrupt', what);
    this.#heardFrom[from] = incarnation;
    handled.increment(stream);
    return payload;
  }

  ping() {}

  /** With a `peer`, the thread dies while it writes to that talker. */
  die(how, isProcess, peer, to) {
    const markRunning = () => this.#counters.lastRanAt.set(0, microseconds());
    const write = () => peer && this.#send(peer.tell, to);
    if (how === 'exit') {
      const exit = () => {
        markRunning();
        process.exit(1);
      };
      if (peer === undefined) exit();
      for (let count = 0; count < 10 * BURST; count++) write();
      // The encoder reads the getter when it has written the first part of the message.
      this.#send(peer.tell, to, Object.defineProperty({ text: 'half' }, 'rest', { enumerable: true, get: exit }));
    }
    // The limits and SIGKILL end a thread at whatever instruction it has reached.
    for (const retained = []; ; ) {
      markRunning();
      write();
      if (how === 'out-of-memory') retained.push(isProcess ? Buffer.alloc(2 ** 17, 1) : new Array(2000).fill(1));
    }
  }

  /** The bytes of this thread's heap that are still in use, and those that it takes up. */
  heap() {
    setFlagsFromString('--expose-gc');
    runInNewContext('gc')();
    const { used_heap_size: live, total_physical_size: resident } = getHeapStatistics();
    return { live, resident };
  }

  /** Answers once each of this talker's own asks has settled. */
  stopSending() {
    this.#talking = false;
    return this.ctx.detach(this.#conversations.then(() => {}));
  }

  async #talkTo(peer, to) {
    const stream = streamOf(this.#index, to);
    while (this.#talking && !this.ctx.signal.aborted) {
      try {
        for (let count = 1; count < BURST; count++) this.#send(peer.tell, to);
        const reply = this.#send(peer.ask, to);
        const number = this.#counters.sent.get(stream);
        this.#asked[to] = number;
        if (!isDeepStrictEqual(await reply, payloadOf(number))) this.#fault('corrupt', `the reply to ${number}`);
        this.#counters.answered.increment(stream);
      } catch (error) {
        if (error instanceof AskTimeoutError) this.#fault('hung asks', error.message);
        else if (!(error instanceof ThreadLostError)) this.#fault('other errors', error.stack);
      }
      await sleep(PAUSE_MS);
    }
  }

  #send(verb, to, payload) {
    const number = this.#counters.sent.increment(streamOf(this.#index, to));
    return verb.take(this.#index, this.#incarnation, number, this.#asked[to], payload ?? payloadOf(number));
  }

  #fault(kind, details) {
    this.#counters.faults.increment(FAULTS.indexOf(kind));
    this.ctx.log.error({ fault: kind }, details);
  }
}
