import { context, propagation, ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { resource } from 'corecast';
import { Hand } from './cast.js';

function activeTrace() {
  return trace.getActiveSpan()?.spanContext().traceId;
}

export const birthplace = resource(import.meta.url, 'birthplace', { create: activeTrace });

export class Traced extends Hand {
  static module = import.meta.url;
  #startedIn = activeTrace();

  async look() {
    await new Promise(setImmediate);
    const baggage = propagation.getActiveBaggage()?.getAllEntries();
    return {
      traceId: activeTrace(),
      recording: trace.getActiveSpan()?.isRecording(),
      baggage: baggage?.map(([key, { value, metadata }]) => [key, value, metadata?.toString()]),
      startedIn: this.#startedIn,
    };
  }

  askInOwnSpan(to) {
    return trace.getTracer('test').startActiveSpan('own', async (span) => {
      await to.ask.echo();
      span.end();
    });
  }

  askOutsideTrace(to) {
    return context.with(ROOT_CONTEXT, () => to.ask.look());
  }

  lookInChild() {
    return this.ctx.spawn(Traced, { near: this.ctx.self }).ask.look();
  }

  report(to) {
    to.tell.add(activeTrace());
  }

  reportAtTick(to) {
    this.ctx.timers.once('report', 1).report(to);
  }

  reportAtEvent(to) {
    this.ctx.events.subscribe('news', () => this.report(to));
    this.ctx.events.publish('news', 1);
  }

  async reportAtEnd(to) {
    this.onTerminated = () => this.report(to);
    await this.ctx.stop(this.ctx.watch(this.ctx.spawn(Hand, { near: this.ctx.self })));
  }

  reportAtPipe(to) {
    this.ctx.pipe(new Promise(setImmediate), () => this.report(to));
  }

  async *traces() {
    yield activeTrace();
    yield activeTrace();
  }

  useResource() {
    return this.ctx.use(birthplace);
  }

  log() {
    this.ctx.log.info('hello');
  }

  breakTracer() {
    return 'handled';
  }
}
