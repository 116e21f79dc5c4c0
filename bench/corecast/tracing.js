/** What propagation and tracing cost when they are on. */
import { fileURLToPath } from 'node:url';
import { Actor, ActorSystem } from 'corecast';
import { timeEchoes } from '../workloads/echo.js';
import { timeOneWay } from '../workloads/one-way.js';
import { Sink, tellsTo } from './one-way.js';
import { Tasks } from './pool.js';

/** The traffic of `tell-number` and `ask-256`. */
const VERBS = {
  tell(system, job) {
    const ref = system.spawn(Sink, { args: [job.payload] });
    return { ref, measure: () => timeOneWay(job, tellsTo(ref, job)) };
  },

  ask(system, job) {
    const ref = system.spawn(Tasks);
    return { ref, measure: () => timeEchoes(job, (value) => ref.ask.echo(value)) };
  },
};

const SETUP = new URL('./tracing-setup.js', import.meta.url);

const CONFIGS = {
  off: {},
  propagation: { 'context-propagation': 'on' },
  sdk: { 'context-propagation': 'on', tracing: { setup: fileURLToPath(SETUP) } },
};

export class SpanCounter extends Actor {
  static module = import.meta.url;

  async count() {
    return (await import(SETUP)).spans.ended;
  }
}

export async function traced(job) {
  const system = await ActorSystem.start({ config: { corecast: CONFIGS[job.level] } });
  const { ref, measure } = VERBS[job.verb](system, job);
  await system.ready(ref);
  const sample = await measure();
  if (job.level === 'sdk') {
    // An SDK that was never reached would pass for a cheap one.
    const spans = await system.spawn(SpanCounter, { near: ref }).ask.count();
    if (spans < sample.operations) throw new Error(`Only ${spans} spans for ${sample.operations} messages`);
  }
  await system.terminate();
  return sample;
}
