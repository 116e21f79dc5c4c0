/** For `corecast.tracing.setup`: the real SDK, which records every span, and a processor that drops them. */
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';

export const spans = { ended: 0 };

const droppingProcessor = {
  onStart() {},
  onEnd() {
    spans.ended++;
  },
  async forceFlush() {},
  async shutdown() {},
};

new NodeTracerProvider({ spanProcessors: [droppingProcessor] }).register();
