/** What corecast's other packages build on. None of it is exported to programs. */
export { Doorbell, formatFieldPath, kindOf } from '@corecast/wire';
export { ActorRef, type Courier } from './actor/actor-ref.js';
export { type Address, MAIN_SLOT, slotOf, type ThreadId } from './actor/address.js';
export { backoffMs } from './actor/backoff.js';
export { callOff } from './actor/desk.js';
export { entityAbove } from './actor/entity-address.js';
export type { Envelope } from './actor/envelope.js';
export { type Around, declareBase, type Handler, handleAnyMethod } from './actor/handlers.js';
export { isSystemMethod, type Method, STARTING } from './actor/method.js';
export { isThenable } from './actor/performer.js';
export { Detached, type HOOKS, type Tell } from './actor/ref.js';
export { Resource } from './actor/resource.js';
export { RestartHistory } from './actor/restart-history.js';
export type { Beacon, Catalog } from './actor/venue.js';
export { verbClass } from './actor/verb.js';
export { engineOf, systemOf, whenStarted } from './actor-system.js';
export { inEmptyContext } from './async-context.js';
export type { Cancel, Clock } from './clock.js';
export type { InspectorSettings } from './config/observation.js';
export type { PersistenceSettings } from './config/persistence.js';
export { checkTypeName, SERVICE } from './entities/entity-class.js';
export { messageOf, PersistenceError } from './errors.js';
export { type Heap, RANKED } from './observe/account.js';
export type { Screen } from './observe/escort.js';
export {
  checksumOf,
  createRecordingCodec,
  findRecordedClass,
  type MessageLine,
  mayBeStartLine,
  RECORDING_FORMAT,
  type StartLine,
} from './observe/recording.js';
export type { TreePage, TreeQuery } from './observe/stats.js';
export { checkMilliseconds, checkOptions } from './options.js';
export type { Backstage } from './stage/backstage.js';
export type { Bulletin } from './stage/bulletin.js';
export { CellContext } from './stage/cell-context.js';
export type { Commons, Driver, Facilities, Workload } from './stage/facilities.js';
export { Scope } from './stage/scope.js';
export { Stage } from './stage/stage.js';
export { Engine } from './system/engine.js';
export type { Exit, Launch, Runtime, Sighting, ThreadHandle, Usage } from './system/runtime.js';
export { ModuleCatalog } from './threads/module-catalog.js';
