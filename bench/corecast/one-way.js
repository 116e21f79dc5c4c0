/** The ways to send values with no answer: tell, push, events and streams. */
import { Actor } from 'corecast';
import { sending, timeOneWay } from '../workloads/one-way.js';
import { atServerPace } from '../workloads/pace.js';
import { valuesOf } from '../workloads/payloads.js';
import { now, Receiver } from '../workloads/receiver.js';
import { withSystem } from './system.js';

export class Sink extends Actor {
  static module = import.meta.url;
  #receiver;

  constructor(payload) {
    super();
    this.#receiver = new Receiver(payload);
  }

  take(value) {
    this.#receiver.take(value);
  }

  collect(traceNext) {
    return this.#receiver.collect(traceNext);
  }
}

/** An ask need not stay behind the events, so a boolean on their topic asks for the report. */
export class Subscriber extends Sink {
  static module = import.meta.url;

  preStart() {
    const { events } = this.ctx;
    events.subscribe('values', (value) => {
      if (typeof value === 'boolean') events.publish('report', this.collect(value));
      else this.take(value);
    });
  }
}

export class Source extends Actor {
  static module = import.meta.url;
  #valueAt;
  #departures = [];

  constructor(payload) {
    super();
    this.#valueAt = valuesOf(payload).valueAt;
  }

  async *burst(count) {
    for (let index = 0; index < count; index++) yield this.#valueAt(index);
  }

  async *trickle(count) {
    for await (const index of atServerPace(count)) {
      this.#departures.push(now());
      yield this.#valueAt(index);
    }
  }

  departures() {
    return this.#departures.splice(0);
  }
}

const linkTo = (sink, job, send) => ({ ...sending(job, send), collect: (traceNext) => sink.ask.collect(traceNext) });

export const tellsTo = (sink, job) => linkTo(sink, job, (value) => sink.tell.take(value));

const over = (connect) => (job) => withSystem(async (system) => timeOneWay(job, await connect(system, job)));

export const tell = over((system, job) => tellsTo(system.spawn(Sink, { args: [job.payload] }), job));

export const push = over((system, job) => {
  const sink = system.spawn(Sink, { args: [job.payload] });
  return linkTo(sink, job, (value) => sink.push.take(value));
});

export const events = over(async (system, job) => {
  let resolveReport;
  system.events.subscribe('report', (report) => resolveReport(report));
  await system.ready(system.spawn(Subscriber, { args: [job.payload] }));
  const publish = (value) => system.events.publish('values', value);
  const collect = (traceNext) =>
    new Promise((resolve) => {
      resolveReport = resolve;
      publish(traceNext);
    });
  return { ...sending(job, publish), collect };
});

export const stream = over((system, { payload }) => {
  const source = system.spawn(Source, { args: [payload] });
  const receiver = new Receiver(payload);
  const read = async (values) => {
    for await (const value of values) receiver.take(value);
  };
  return {
    burst: (count) => read(source.stream.burst(count)),
    trickle: (count) => read(source.stream.trickle(count)).then(() => source.ask.departures()),
    collect: (traceNext) => receiver.collect(traceNext),
  };
});
