/**
 * The bridge to OpenTelemetry. Each thread has its own copy of the API, and so its own SDK or none. A message carries the
 * trace's ids directly, without the SDK's propagator, so that a trace also passes through a thread that has no SDK.
 */

import type * as Api from '@opentelemetry/api';
import { isMissingModule, messageOf, Rejection } from '../../base/errors.js';
import type { Settings } from '../../config/index.js';
import type { ModuleLoader } from '../../protocol/module-loader.js';

/** OpenTelemetry's `Context`. It is opaque here, so that no program needs the API's types in order to compile. */
export type TraceContext = object;

export interface Span {
  readonly context: TraceContext;
  /** Undefined if the span belongs to no trace. */
  readonly traceId: string | undefined;
  end(failure?: { readonly error: unknown }): void;
}

type SpanIds = [traceId: string, spanId: string, flags: number, state: string | null, remote: boolean];
type BaggageItem = [key: string, value: string, metadata: string | null];
type SerializedContext = [ids: SpanIds | null, baggage: BaggageItem[] | null];

export class Tracing {
  readonly flush: () => unknown;
  readonly #api: typeof Api;

  /** Resolves to undefined if tracing is off, or is `auto` and the API is not installed. */
  static async load(settings: Settings, loader: ModuleLoader): Promise<Tracing | undefined> {
    const { enabled, setup } = settings.observation.tracing;
    if (enabled === 'off') return undefined;
    let api: typeof Api;
    try {
      api = await import('@opentelemetry/api');
    } catch (cause) {
      if (!isMissingModule(cause)) throw cause;
      if (enabled === 'auto') return undefined;
      const problem = 'tracing needs a package that is missing. Run `npm install @opentelemetry/api`';
      throw settings.errorAt('tracing', setup === undefined ? 'enabled' : 'setup', problem, cause);
    }
    try {
      const { flush } = setup === undefined ? {} : await loader.loadModule(loader.urlOf(setup, "The SDK's setup"));
      return new Tracing(api, () => typeof flush === 'function' && flush());
    } catch (cause) {
      throw settings.errorAt('tracing', 'setup', `cannot load the module: ${messageOf(cause)}`, cause);
    }
  }

  private constructor(api: typeof Api, flush: () => unknown) {
    this.#api = api;
    this.flush = flush;
  }

  /** Serializes the active context, for a message that is being sent. */
  capture(messageTrace: TraceContext | undefined): string | undefined {
    const { trace, propagation } = this.#api;
    const active = this.#active(messageTrace as Api.Context | undefined);
    const span = trace.getSpanContext(active);
    const baggage = propagation.getBaggage(active)?.getAllEntries();
    const valid = span !== undefined && trace.isSpanContextValid(span);
    if (!valid && baggage === undefined) return undefined;
    return JSON.stringify([
      valid
        ? [span.traceId, span.spanId, span.traceFlags, span.traceState?.serialize() ?? null, !!span.isRemote]
        : null,
      baggage?.map(([key, { value, metadata }]) => [key, value, metadata?.toString() ?? null]) ?? null,
    ] satisfies SerializedContext);
  }

  startSpan(
    name: string,
    serialized: string | undefined,
    attributes: Record<string, string | number | undefined>,
  ): Span {
    const { trace, SpanKind, SpanStatusCode } = this.#api;
    const parent = this.#deserialize(serialized);
    // The tracer is looked up each time, since the program may register its SDK late.
    const span = trace.getTracer('corecast').startSpan(name, { kind: SpanKind.CONSUMER, attributes }, parent);
    return {
      context: trace.setSpan(parent, span),
      traceId: trace.isSpanContextValid(span.spanContext()) ? span.spanContext().traceId : undefined,
      end(failure) {
        const error = failure?.error;
        if (error instanceof Rejection) {
          span.setAttribute('corecast.rejection', error.code);
        } else if (failure !== undefined) {
          span.recordException(error instanceof Error ? error : messageOf(error));
          span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
        }
        span.end();
      },
    };
  }

  run<T>(context: TraceContext | undefined, action: () => T): T {
    return this.#api.context.with((context as Api.Context | undefined) ?? this.#api.ROOT_CONTEXT, action);
  }

  /** Without an SDK the root is always active, so the message's trace is used. With one, the handler has left its trace. */
  #active(messageTrace: Api.Context | undefined): Api.Context {
    const { context, ROOT_CONTEXT } = this.#api;
    const active = context.active();
    if (active !== ROOT_CONTEXT || messageTrace === undefined) return active;
    return context.with(messageTrace, () => context.active()) === messageTrace ? active : messageTrace;
  }

  #deserialize(serialized: string | undefined): Api.Context {
    const { trace, propagation, createTraceState, baggageEntryMetadataFromString, ROOT_CONTEXT } = this.#api;
    const [ids, baggage]: SerializedContext = serialized === undefined ? [null, null] : JSON.parse(serialized);
    let context = ROOT_CONTEXT;
    if (ids !== null) {
      const [traceId, spanId, traceFlags, state, isRemote] = ids;
      const traceState = state ? createTraceState(state) : undefined;
      context = trace.setSpanContext(context, { traceId, spanId, traceFlags, traceState, isRemote });
    }
    if (baggage === null) return context;
    const entries = baggage.map(([key, value, metadata]) => [
      key,
      metadata === null ? { value } : { value, metadata: baggageEntryMetadataFromString(metadata) },
    ]);
    return propagation.setBaggage(context, propagation.createBaggage(Object.fromEntries(entries)));
  }
}
