/**
 * OpenTelemetry. Each thread has its own copy of the API, and so its own SDK or none. A trace travels as the ids
 * themselves rather than through the SDK's propagator, so that it also passes through a thread that has none.
 */
import type * as Api from '@opentelemetry/api';
import type { Catalog } from '../actor/venue.js';
import type { Settings } from '../config/index.js';
import { messageOf, Rejection } from '../errors.js';

/** OpenTelemetry's `Context`. It is opaque here, so that no program needs the API's types in order to compile. */
export type TraceContext = object;

export interface Tracing {
  /** What a message that is sent now is to carry. */
  capture(scene: TraceContext | undefined): string | undefined;
  begin(name: string, carried: string | undefined, attributes: Record<string, string | number | undefined>): Span;
  within<T>(context: TraceContext | undefined, run: () => T): T;
  flush(): unknown;
}

export interface Span {
  readonly context: TraceContext;
  /** Undefined if it belongs to no trace. */
  readonly traceId: string | undefined;
  end(failure?: { readonly error: unknown }): void;
}

type Ids = [traceId: string, spanId: string, flags: number, state: string | null, remote: boolean];
type Item = [key: string, value: string, metadata: string | null];
type Carried = [ids: Ids | null, baggage: Item[] | null];

/** Undefined if tracing is off, or is left to `auto` and the API is not installed. */
export async function loadTracing(settings: Settings, catalog: Catalog): Promise<Tracing | undefined> {
  const { enabled, setup } = settings.observation.tracing;
  if (enabled === 'off') return undefined;
  let api: typeof Api;
  try {
    api = await import('@opentelemetry/api');
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    if (enabled === 'auto') return undefined;
    const problem = 'tracing needs a package that is missing. Run `npm install @opentelemetry/api`';
    throw settings.errorAt('tracing', setup === undefined ? 'enabled' : 'setup', problem, cause);
  }
  try {
    const { flush } = setup === undefined ? {} : await catalog.loadModule(catalog.urlOf(setup, "The SDK's setup"));
    return new ApiTracing(api, () => typeof flush === 'function' && flush());
  } catch (cause) {
    throw settings.errorAt('tracing', 'setup', `cannot load the module: ${messageOf(cause)}`, cause);
  }
}

class ApiTracing implements Tracing {
  readonly flush: () => unknown;
  readonly #api: typeof Api;

  constructor(api: typeof Api, flush: () => unknown) {
    this.#api = api;
    this.flush = flush;
  }

  capture(scene: TraceContext | undefined): string | undefined {
    const { trace, propagation } = this.#api;
    const active = this.#active(scene as Api.Context | undefined);
    const span = trace.getSpanContext(active);
    const baggage = propagation.getBaggage(active)?.getAllEntries();
    const valid = span !== undefined && trace.isSpanContextValid(span);
    if (!valid && baggage === undefined) return undefined;
    return JSON.stringify([
      valid
        ? [span.traceId, span.spanId, span.traceFlags, span.traceState?.serialize() ?? null, !!span.isRemote]
        : null,
      baggage?.map(([key, { value, metadata }]) => [key, value, metadata?.toString() ?? null]) ?? null,
    ] satisfies Carried);
  }

  begin(name: string, carried: string | undefined, attributes: Api.Attributes): Span {
    const { trace, SpanKind, SpanStatusCode } = this.#api;
    const parent = this.#restore(carried);
    // Looked up each time, since the program may register its SDK late.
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

  within<T>(context: TraceContext | undefined, run: () => T): T {
    return this.#api.context.with((context as Api.Context | undefined) ?? this.#api.ROOT_CONTEXT, run);
  }

  /** Without an SDK nothing is ever active. With one, the root is how a handler leaves its trace. */
  #active(scene: Api.Context | undefined): Api.Context {
    const { context, ROOT_CONTEXT } = this.#api;
    const active = context.active();
    if (active !== ROOT_CONTEXT || scene === undefined) return active;
    return context.with(scene, () => context.active()) === scene ? active : scene;
  }

  #restore(carried: string | undefined): Api.Context {
    const { trace, propagation, createTraceState, baggageEntryMetadataFromString, ROOT_CONTEXT } = this.#api;
    const [ids, baggage]: Carried = carried === undefined ? [null, null] : JSON.parse(carried);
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
