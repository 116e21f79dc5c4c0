/** A `tracing.setup`. Each thread's spans are published as they end, so that a test can wait for them. */
import { BroadcastChannel, threadId } from 'node:worker_threads';
import { NodeTracerProvider } from '@opentelemetry/sdk-trace-node';

const channel = new BroadcastChannel('spans');
channel.unref();

const processor = {
  onStart(span) {
    if (span.name === 'Traced.breakTracer') throw new Error('a broken processor');
  },
  onEnd(span) {
    const { name, kind, attributes, status, events, parentSpanContext } = span;
    const { traceId, spanId, traceState } = span.spanContext();
    const [parent, remoteParent] = [parentSpanContext?.spanId, parentSpanContext?.isRemote];
    const state = traceState?.serialize();
    channel.postMessage({
      name,
      kind,
      attributes,
      status,
      events,
      traceId,
      spanId,
      parent,
      remoteParent,
      state,
      threadId,
    });
  },
  async forceFlush() {},
  async shutdown() {},
};

new NodeTracerProvider({ spanProcessors: [processor] }).register();
