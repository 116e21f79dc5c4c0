export { ConfigError } from '@corecast/hocon';
export { transfer } from '@corecast/wire';
export { ActorSystem, type SystemStats, type TerminateOptions } from './actor-system.js';
export { Actor, type Message } from './api/actor.js';
export type {
  ActorContext,
  ActorScope,
  ExposeOptions,
  MissingSelf,
  Overlay,
  SpawnOptions,
  StopOptions,
  Timers,
} from './api/context.js';
export { type Call, currentCall } from './api/current-call.js';
export type {
  Activity,
  DeadLetter,
  EventStream,
  Failure,
  MailboxHighWater,
  Member,
  ThreadBlocked,
  ThreadLost,
  Topics,
  UncaughtError,
} from './api/events.js';
export type { Log, Logger } from './api/log.js';
export type { MapOptions } from './api/map-options.js';
export type { Detached, Ref, StoredTell } from './api/ref.js';
export { type Resource, type ResourceDefinition, resource } from './api/resource.js';
export type { SendOptions } from './api/send-options.js';
export type { Refused, Sendable } from './api/sendable.js';
export { type ActorAt, actorAt } from './api/spawnable.js';
export {
  allForOne,
  type Directive,
  oneForOne,
  restForOne,
  type StrategyOptions,
  type SupervisorStrategy,
} from './api/strategy.js';
export type { Backoff } from './base/backoff.js';
export {
  ActorInitError,
  ActorStoppedError,
  AskTimeoutError,
  CorecastError,
  MailboxFullError,
  MemberLostError,
  OverloadedError,
  Rejection,
  type RejectionOptions,
  SerializationError,
  ThreadLostError,
} from './base/errors.js';
export type { ConfigObject } from './config/config-object.js';
export type { Passivation } from './extensions/entities/api.js';
export { type Receptionist, type ServiceKey, serviceKey } from './extensions/receptionist/api.js';
export type { ClusterStats, MemberStats } from './extensions/remoting/api.js';
export type { ElasticPoolSize, GroupOptions, PoolOptions } from './extensions/routing/api.js';
export type { TasksOptions } from './extensions/tasks/api.js';
export type {
  ActorStats,
  ClassStats,
  Conversation,
  DispatcherStats,
  FailingActor,
  Histogram,
  MethodStats,
  PoolStats,
  RecentDeadLetter,
  RecentFailure,
  ThreadStats,
  Traffic,
} from './extensions/telemetry/stats.js';
export { type ContextKey, contextKey } from './messaging/context-key.js';
export { type CircuitBreaker, type CircuitBreakerOptions, circuitBreaker } from './resilience/circuit-breaker.js';
export { type RetryOptions, retry } from './resilience/retry.js';
export type { PersistenceStats, ProjectionStats, StoredMessageStats } from './system/persistence-stats.js';
export type { ShutdownPhase } from './system/shutdown.js';
export type { SystemOptions } from './system/system-impl.js';
