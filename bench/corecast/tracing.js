/** What propagation and tracing cost when they are on. */
import { fileURLToPath } from 'node:url';
import { Actor } from 'corecast';
import { open } from './traffic.js';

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
  const { system, ref, measure } = await open(job, { config: { corecast: CONFIGS[job.level] } });
  const sample = await measure(job);
  if (job.level === 'sdk') {
    // An SDK that was never reached would pass for a cheap one.
    const spans = await system.spawn(SpanCounter, { near: ref }).ask.count();
    if (spans < sample.operations) throw new Error(`Only ${spans} spans for ${sample.operations} messages`);
  }
  await system.terminate();
  return sample;
}
