/** What the cluster builds on. None of it is exported to programs. */
export { type Class, Codec, Deferred, Packet, type RefForm, Source, Unsendable } from '@corecast/wire';
export { isActorClass } from '../actor/actor.js';
export { ActorRef } from '../actor/actor-ref.js';
export { Address, ENTITY, FOREIGN, MAIN_SLOT, SLOT_BITS } from '../actor/address.js';
export { type Blueprint, Pedigree } from '../actor/blueprint.js';
export { Cell } from '../actor/cell.js';
export { Child, type Family } from '../actor/child.js';
export { entityAbove, foreignAddress, isEntityAddress } from '../actor/entity-address.js';
export { Envelope, type Inquiry, NO_ASK, type Postmark, type ReturnPath, Terms } from '../actor/envelope.js';
export { isOwnTopic } from '../actor/events.js';
export { FAILURE_ORIGINS } from '../actor/failure-origin.js';
export {
  FIND_CHILD,
  isSystemMethod,
  type Method,
  methodNamed,
  PASSIVATE,
  READY,
  STOP_IN_TURN,
  UNNUMBERED,
} from '../actor/method.js';
export type { Cause, Signal } from '../actor/protocol.js';
export type { DeadLetterReason, Reports } from '../actor/venue.js';
export type { Watcher } from '../actor/watches.js';
export { engineOf } from '../actor-system.js';
export { ChurnMap } from '../churn-map.js';
export { type Cancel, type Clock, settlesWithin } from '../clock.js';
export type { ClusterSettings } from '../config/cluster.js';
export { EVICT } from '../entities/activation.js';
export { checkTypeName } from '../entities/entity-class.js';
export { decodeFailure, messageOf, startFailure } from '../errors.js';
export { hashOf } from '../hash.js';
export { MemoryAccount } from '../mailbox/mailbox-memory.js';
export { fullError, isExempt } from '../mailbox/overflow.js';
export { checkOptions } from '../options.js';
export { encodeSegment, SYSTEM_ENTITIES, USER_ENTITIES } from '../path.js';
export { RecentMap } from '../recent-map.js';
export { messageRefusal, replyRefusal } from '../refusals.js';
export { OWN_REGISTRATIONS, RECEPTIONIST, type Registration } from '../routing/receptionist.js';
export type { Stage } from '../stage/stage.js';
export type { Engine } from '../system/engine.js';
export { NetworkValues, ownClassAt, typeKey } from './border.js';
export { type Destination, destinationOf, typeNameOf } from './emigrant.js';
export { type ClusterStats, type Gateway, STORE_CHECK } from './gateway.js';
export { type ClockReadings, readClocks } from './lease.js';
export { relay } from './relay.js';
