import type { ActorName, Address, ThreadId } from './address.js';
import type { Cause } from './control.js';
import type { Envelope } from './envelope.js';
import type { Method } from './method.js';
import type { ActorMetrics, ActorSource } from './props.js';

/** The counters of the messages between this thread and one other. */
export interface LinkMetrics {
  connect(peer: ThreadId): void;
  countSent(): void;
  countReceived(messages: number): void;
  /** A message has come from that thread by a shared queue, and not by the link. */
  countQueued(): void;
}

/** Is called once a handler has settled or has been dropped. */
export type OnHandled = (failure?: Cause) => void;

/**
 * What the kernel reports to whoever measures it. Everything that looks at single messages depends on the trace header,
 * so a message without one pays for `shouldTrace` and the counters, and for nothing else.
 */
export interface Instrumentation {
  /** Whether every message gets a trace header, and not only samples. */
  readonly tracesAll: boolean;
  metricsFor(source: ActorSource): ActorMetrics;
  /** The counters begin at zero. */
  openLink(slot: number): LinkMetrics;
  /** Is called once for each message that is sent. If it returns true, `trace` must follow. */
  shouldTrace(method: Method): boolean;
  /** Gives the message its trace header. */
  trace(envelope: Envelope): void;
  /** For a message with a trace header. Calls `handle`, unless it drops the message. */
  aroundMessage(actor: Address, metrics: ActorMetrics, envelope: Envelope, handle: (done?: OnHandled) => void): void;
  /** Runs an actor's code that is not a message. */
  aroundHook<T>(actor: ActorName, run: () => T): T;
  /** An instance is about to be constructed. */
  starting(actor: ActorName, metrics: ActorMetrics, args: unknown[], restart: boolean): void;
  stopped(actor: ActorName, metrics: ActorMetrics): void;
  failed(path: string, metrics: ActorMetrics, method: string | undefined, error: unknown): void;
  deadLetter(envelope: Envelope, reason: string): void;
}

const NO_METRICS = { className: '', countMessage() {}, countRestart() {} };
const NO_LINK_METRICS = { connect() {}, countSent() {}, countReceived() {}, countQueued() {} };

export const NO_INSTRUMENTATION: Instrumentation = {
  tracesAll: false,
  metricsFor: () => NO_METRICS,
  openLink: () => NO_LINK_METRICS,
  shouldTrace: () => false,
  trace() {},
  aroundMessage: (_actor, _metrics, _envelope, handle) => handle(),
  aroundHook: (_actor, run) => run(),
  starting() {},
  stopped() {},
  failed() {},
  deadLetter() {},
};
