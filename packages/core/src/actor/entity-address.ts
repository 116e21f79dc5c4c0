/**
 * An entity is known by its path alone, `/user/entities/<type>/<id>`. Its address has no creator, and
 * outlasts the cells that take its messages in turn. Those are its *activations*, and have ordinary addresses.
 */
import { hashOf } from '../hash.js';
import { Address, ENTITY, FOREIGN, isKnownByStem, MAIN_SLOT } from './address.js';

export const USER_ENTITIES = '/user/entities';
/** For corecast's own, which outlive the program's actors. */
export const SYSTEM_ENTITIES = '/system/entities';

/** Far above any real id. Each is part of a path, which travels with messages. */
export const MAX_ID_LENGTH = 65_536;

const ENTITY_PATH = /^\/(?:user|system)\/entities\/([^/]+)\/([^/]+)(?=\/|$)/;
/** With the `u` flag, a pair is one character and is not in this range. */
const LONE_SURROGATE = /([\ud800-\udfff])/u;
/** What `encodeURIComponent` leaves that a path cannot hold. */
const SPECIAL = new Map([
  ['', '%'],
  ['.', '%2E'],
  ['..', '%2E%2E'],
]);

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

/** Makes one segment of a path from any string. A lone surrogate, which has no UTF-8, is `%uD800`. */
export function encodeSegment(text: string): string {
  if (text.isWellFormed()) return SPECIAL.get(text) ?? encodeURIComponent(text);
  const parts = text.split(LONE_SURROGATE);
  const escapeUnit = (unit: string): string => `%u${unit.charCodeAt(0).toString(16).toUpperCase()}`;
  return parts.map((part, index) => (index % 2 === 0 ? encodeURIComponent(part) : escapeUnit(part))).join('');
}

export function decodeSegment(segment: string): string {
  if (!segment.includes('%')) return segment;
  if (segment === '%') return '';
  const parts = segment.split(/%u([0-9A-F]{4})/);
  const unitOf = (hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return parts.map((part, index) => (index % 2 === 0 ? decodeURIComponent(part) : unitOf(part))).join('');
}
