/**
 * An entity is known by its path alone, `/user/entities/<type>/<id>`. Its address has no creator, and
 * outlasts the cells that take its messages in turn. Those are its *activations*, and have ordinary addresses.
 */
import { hashOf } from '../hash.js';
import { decodeSegment, encodeSegment, USER_ENTITIES } from '../path.js';
import { Address, ENTITY, FOREIGN, isKnownByStem, MAIN_SLOT } from './address.js';

/** Far above any real id. Each is part of a path, which travels with messages. */
export const MAX_ID_LENGTH = 65_536;

const ENTITY_PATH = /^\/(?:user|system)\/entities\/([^/]+)\/([^/]+)(?=\/|$)/;

/** The serial is a check on the path, for a frame whose path has left the link's table. It stays a small integer. */
export function entityAddress(slot: number, path: string): Address {
  return new Address(slot, ENTITY, hashOf(path, 0) >>> 2, path);
}

export function foreignAddress(stem: string): Address {
  return new Address(MAIN_SLOT, FOREIGN, hashOf(stem, 0) >>> 2, stem);
}

/** On this member or in the cluster. */
export function isEntityAddress({ creator, stem }: Address): boolean {
  return creator === ENTITY || (creator === FOREIGN && stem.startsWith(USER_ENTITIES));
}

/** The entity's address for that of its activation, and any other as it is. */
export function lastingAddress(address: Address): Address {
  const { slot, creator, stem } = address;
  return !isKnownByStem(creator) && ENTITY_PATH.exec(stem)?.[0] === stem ? entityAddress(slot, stem) : address;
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
