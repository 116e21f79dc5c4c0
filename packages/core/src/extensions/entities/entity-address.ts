/**
 * An entity is known by its path alone, `/user/entities/<type>/<id>`. Its address is virtual, and outlasts the cells that
 * take its messages one after the other. Those are its *activations*, and have ordinary addresses.
 */

import { decodeSegment, encodeSegment } from '../../base/path.js';
import { USER_ENTITIES } from '../../config/index.js';
import { type Address, virtualAddress } from '../../protocol/address.js';
import { REMOTE } from '../remoting/gateway.js';

/** The kind of an entity's address on this member. In a cluster, refs have a remote address with the same path. */
export const ENTITY = -3;

/** Far above any real id. Each is part of a path, which travels with messages. */
export const MAX_ID_LENGTH = 65_536;

const ENTITY_PATH = /^\/(?:user|system)\/entities\/([^/]+)\/([^/]+)(?=\/|$)/;

export function entityAddress(slot: number, path: string): Address {
  return virtualAddress(ENTITY, slot, path);
}

/** Whether it is an entity's address, on this member or in the cluster. */
export function isEntityAddress({ creator, basePath }: Address): boolean {
  return creator === ENTITY || (creator === REMOTE && basePath.startsWith(USER_ENTITIES));
}

export function isEntityPath(path: string): boolean {
  return ENTITY_PATH.exec(path)?.[0] === path;
}

/** The entity at or above a path. Undefined if there is none, or if `encodeSegment` would not have spelt it so. */
export function entityAbove(path: string): { readonly type: string; readonly id: string } | undefined {
  const [, type, id] = ENTITY_PATH.exec(path) ?? [];
  if (type === undefined || id === undefined) return undefined;
  try {
    const found = { type: decodeSegment(type), id: decodeSegment(id) };
    if (found.id.length > MAX_ID_LENGTH) return undefined;
    return encodeSegment(found.type) === type && encodeSegment(found.id) === id ? found : undefined;
  } catch {
    return undefined;
  }
}
