/** A producer that is faster than its consumer, each on a worker. */
import { Actor } from 'corecast';
import { check, stopwatch } from '../harness/measure.js';
import { burn } from '../workloads/tasks.js';
import { spawnOnEachThread } from './each-thread.js';
import { UNTIMED, withSystem } from './system.js';

const SAMPLE_EVERY_MS = 20;

class BusyActor extends Actor {
  constructor(steps) {
    super();
    this.steps = steps;
    /** Kept so that the compiler cannot drop the work. */
    this.ash = 0;
  }
}

export class Producer extends BusyActor {
  static module = import.meta.url;

  async pushTo(consumer, messages) {
    for (let index = 0; index < messages; index++) await consumer.push.take(this.#make(index));
    return consumer.ask.taken();
  }

  async *items(messages) {
    for (let index = 0; index < messages; index++) yield this.#make(index);
  }

  #make(index) {
    this.ash ^= burn(this.steps);
    return index;
  }
}

export class Consumer extends BusyActor {
  static module = import.meta.url;
  #taken = 0;

  /** The count stops at the first message that is missing or out of order. */
  take(index) {
    this.ash ^= burn(this.steps);
    if (index === this.#taken) this.#taken++;
  }

  taken() {
    return this.#taken;
  }

  async readFrom(producer, messages) {
    for await (const index of producer.stream.items(messages)) this.take(index);
    return this.#taken;
  }
}

const TRANSFERS = {
  push: (producer, consumer, messages) => producer.with(UNTIMED).ask.pushTo(consumer, messages),
  stream: (producer, consumer, messages) => consumer.with(UNTIMED).ask.readFrom(producer, messages),
};

export function fastProducer({ verb, messages, consumeMs, pace }) {
  return withSystem(async (system) => {
    const steps = Math.round(consumeMs * pace);
    const anchors = await spawnOnEachThread(system);
    const producer = system.spawn(Producer, { args: [Math.round(steps / 10)], near: anchors[0] });
    const consumer = system.spawn(Consumer, { args: [steps], near: anchors.at(-1) });
    await Promise.all([system.ready(producer), system.ready(consumer)]);

    const resident = [process.memoryUsage.rss()];
    const sampler = setInterval(() => resident.push(process.memoryUsage.rss()), SAMPLE_EVERY_MS);
    const read = stopwatch();
    check(await TRANSFERS[verb](producer, consumer, messages), messages);
    const spent = read();
    clearInterval(sampler);

    // The heaps reach their working size in the first tenth of the run.
    const earlyBytes = Math.max(...resident.slice(0, Math.ceil(resident.length / 10)));
    const peakBytes = Math.max(...resident);
    return { operations: messages, ...spent, peakBytes, growthBytes: peakBytes - earlyBytes };
  });
}
