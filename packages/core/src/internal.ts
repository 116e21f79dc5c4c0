/** What corecast's other packages build on. None of it is exported to programs. */
export { type Class, Doorbell, formatFieldPath, kindOf, Unsendable } from '@corecast/wire';
export type { ActorCell } from './actor/actor-cell.js';
export type { Cell, CellDescription } from './actor/cell.js';
export { DeathWatch } from './actor/death-watch.js';
export { type Around, declareBase, type Handler, handleAnyMethod } from './actor/handlers.js';
export { metricsOf } from './actor/runtime-context.js';
export { cancelSelfMessage } from './actor/self-message.js';
export { Child, type Supervisor } from './actor/supervision/child.js';
export { implOf, systemOf, whenStarted } from './actor-system.js';
export { isActorClass } from './api/actor.js';
export { isOwnTopic } from './api/events.js';
export { Detached, type HOOKS } from './api/ref.js';
export { Resource } from './api/resource.js';
export { checkTypeName } from './api/type-name.js';
export { inEmptyContext } from './base/async-context.js';
export { backoffMs } from './base/backoff.js';
export { BUNDLE_URL } from './base/bundled.js';
export { type Cancel, type Clock, settlesWithin } from './base/clock.js';
export { decodeFailure, isMissingModule, messageOf, PersistenceError, startFailure } from './base/errors.js';
export { hashOf, rendezvous } from './base/hash.js';
export type { Heap } from './base/heap.js';
export { IdTable } from './base/id-table.js';
export { checkMilliseconds, checkOptions } from './base/options.js';
export { encodeSegment, isWithin } from './base/path.js';
export { isThenable } from './base/promises.js';
export { RecentMap } from './base/recent-map.js';
export { RestartHistory } from './base/restart-history.js';
export { realTime, type TimeFinder, type TimeSource, timeScope } from './base/time-source.js';
export type {
  ClusterSettings,
  InspectorSettings,
  PersistenceSettings,
  Settings,
  SqliteSettings,
} from './config/index.js';
export { SYSTEM_ENTITIES, USER_ENTITIES } from './config/index.js';
export type { Heartbeat } from './dispatch/heartbeat.js';
export { EVICT, PASSIVATE } from './extensions/entities/activation.js';
export { Entities } from './extensions/entities/entities.js';
export { entityAbove, isEntityAddress } from './extensions/entities/entity-address.js';
export { SERVICE } from './extensions/entities/entity-class.js';
export { OWN_REGISTRATIONS, RECEPTIONIST, type Registration } from './extensions/receptionist/receptionist-actor.js';
export type { ClusterStats } from './extensions/remoting/api.js';
export { type Gateway, REMOTE, type RemoteDeploy, remoteAddress, STORE_CHECK } from './extensions/remoting/gateway.js';
export { type ClockReadings, readClocks } from './extensions/remoting/lease.js';
export {
  areScalars,
  type NetworkCodec,
  NetworkPayload,
  ownClassAt,
  typeKey,
  unshared,
} from './extensions/remoting/network-codec.js';
export { typeNameOf } from './extensions/remoting/remote-deploy.js';
export { Remoting } from './extensions/remoting/remoting.js';
export {
  checksumOf,
  createRecordingCodec,
  findRecordedClass,
  type MessageLine,
  mayBeStartLine,
  RECORDING_FORMAT,
  type StartLine,
} from './extensions/telemetry/recording.js';
export { RANKED } from './extensions/telemetry/snapshot.js';
export type { TreePage, TreeQuery } from './extensions/telemetry/stats.js';
export { type FailureListener, type MessageFilter, Telemetry } from './extensions/telemetry/telemetry.js';
export { ImportLoader } from './loading/import-loader.js';
export { MemoryAccount } from './mailbox/memory-account.js';
export { expiredError, fullError, isExempt } from './mailbox/overflow.js';
export { ActorRef } from './messaging/actor-ref.js';
export { InboundRequests, type ReplyChannel } from './messaging/inbound-requests.js';
export type { Messenger } from './messaging/messenger.js';
export type { ReplyKind } from './messaging/pending-asks.js';
export { messageRefusal } from './messaging/refusals.js';
export { verbClass } from './messaging/verb.js';
export type { Watcher } from './messaging/watch-table.js';
export { type ActorName, Address, actorId, MAIN_SLOT, SLOT_BITS, slotOf, type ThreadId } from './protocol/address.js';
export { type Cause, FAILURE_ORIGINS, type Signal } from './protocol/control.js';
export { Envelope, NO_ASK } from './protocol/envelope.js';
export type { DecodedValues } from './protocol/extension-data.js';
export { MessageHeaders } from './protocol/headers.js';
export {
  FIND_CHILD,
  type Method,
  methodNamed,
  PING,
  READY,
  STARTING,
  STOP_IN_TURN,
  UNNUMBERED,
} from './protocol/method.js';
export type { ModuleLoader } from './protocol/module-loader.js';
export type { Route } from './protocol/peer.js';
export { type ChildSpec, Props } from './protocol/props.js';
export type { DeadLetterReason } from './protocol/reporter.js';
export type { TopologyEvent } from './protocol/topology.js';
export type { Driver, Platform, Workload } from './runtime/platform.js';
export { SpawnRequest } from './runtime/spawn-request.js';
export { ThreadRuntime } from './runtime/thread-runtime.js';
export { CellContext } from './system/cell-context.js';
export type { Environment, Exit, Launch, RunningHandler, ThreadHandle, Usage } from './system/environment.js';
export { createThreadRuntime, type SystemState } from './system/extensions.js';
export { PersistenceStatsSource } from './system/persistence-stats.js';
export { Scope } from './system/scope.js';
export { ActorSystemImpl } from './system/system-impl.js';
