import { ENTITY_TYPES } from '../extensions/entities/entity-types.js';
import { CLUSTER_STATE } from '../extensions/remoting/cluster-state.js';
import { POOL_QUEUE } from '../extensions/routing/relayed-queue.js';
import { ROUTEE_STATES } from '../extensions/routing/routee-states.js';
import { SHARED_FLAG } from '../runtime/shared-flag.js';
import type { AnySharedType } from '../runtime/shared-memory.js';

/** What a thread in a child process can have its relay create and open. */
export const SHARED_TYPES: readonly AnySharedType[] = [
  ENTITY_TYPES,
  CLUSTER_STATE,
  POOL_QUEUE,
  ROUTEE_STATES,
  SHARED_FLAG,
];
