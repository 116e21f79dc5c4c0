/** What corecast's other packages build on. None of it is exported to programs. */
export { Doorbell } from '@corecast/wire';
export { ActorRef, type Courier } from './actor/actor-ref.js';
export { type Address, MAIN_SLOT, slotOf, type ThreadId } from './actor/address.js';
export { handleAnyMethod } from './actor/handlers.js';
export { type Method, STARTING } from './actor/method.js';
export { Resource } from './actor/resource.js';
export type { Beacon, Catalog } from './actor/venue.js';
export { systemOf } from './actor-system.js';
export type { Cancel, Clock } from './clock.js';
export { checkMilliseconds, checkOptions } from './options.js';
export type { Bulletin } from './stage/bulletin.js';
export type { Commons, Driver, Facilities, Workload } from './stage/facilities.js';
export { Stage } from './stage/stage.js';
export { Engine } from './system/engine.js';
export type { Exit, Launch, Runtime, Sighting, ThreadHandle, Usage } from './system/runtime.js';
export { ModuleCatalog } from './threads/module-catalog.js';
