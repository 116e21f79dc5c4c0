export { ConfigError } from '@corecast/hocon';
export { transfer } from '@corecast/wire';
export { Actor, type Message } from './actor/actor.js';
export type { Backoff } from './actor/backoff.js';
export type {
  ActorContext,
  ActorScope,
  GroupOptions,
  Overlay,
  PoolOptions,
  SpawnOptions,
  StopOptions,
  TasksOptions,
  Timers,
} from './actor/context.js';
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
} from './actor/events.js';
export type { Log, Logger } from './actor/log.js';
export type { Detached, Ref } from './actor/ref.js';
export { type Resource, type ResourceDefinition, resource } from './actor/resource.js';
export type { SendOptions } from './actor/send-options.js';
export { type Receptionist, type ServiceKey, serviceKey } from './actor/service-key.js';
export { type ActorAt, actorAt } from './actor/spawnable.js';
export {
  allForOne,
  type Directive,
  oneForOne,
  restForOne,
  type StrategyOptions,
  type SupervisorStrategy,
} from './actor/strategy.js';
export { ActorSystem, type SystemStats, type TerminateOptions } from './actor-system.js';
export type { Passivation } from './entities/entity-class.js';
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
} from './errors.js';
export type {
  ActorStats,
  ClassStats,
  Conversation,
  DispatcherStats,
  FailingActor,
  Histogram,
  RecentDeadLetter,
  RecentFailure,
  ThreadStats,
  Traffic,
} from './observe/stats.js';
export type { ClusterStats, MemberStats } from './remote/gateway.js';
export * from './resilience/index.js';
export type { SystemOptions } from './system/engine.js';
export type { ShutdownPhase } from './system/shutdown.js';
