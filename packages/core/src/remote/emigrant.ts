/** A child that is to run on another member. Its pedigree's source says where, and has the form of a catalog key. */
import { isActorClass } from '../actor/actor.js';
import { EMIGRANT, type Pedigree } from '../actor/blueprint.js';
import { checkTypeName } from '../entities/entity-class.js';

export interface Destination {
  readonly member: string;
  readonly typeName: string;
  /** Ids in that member's config. */
  readonly dispatcher?: string | undefined;
  readonly mailbox?: string | undefined;
}

export function typeNameOf(type: { readonly name: string; readonly typeName?: unknown }): string {
  const { typeName = type.name } = type;
  checkTypeName(type, typeName);
  return typeName;
}

/** @param what the start of an error's message */
export function emigrantSource(
  what: string,
  type: unknown,
  member: unknown,
  dispatcher?: string,
  mailbox?: string,
): string {
  if (typeof member !== 'string') throw new TypeError(`${what}: member takes a member's name`);
  if (!isActorClass(type)) throw new TypeError(`${what} on a member: it takes a class that extends Actor`);
  // The other member would build the ancestor in its place.
  if ('typeName' in type && !Object.hasOwn(type, 'typeName')) {
    throw new TypeError(`${what} on a member: ${type.name} inherits its typeName. Give it its own`);
  }
  const destination: Destination = { member, typeName: typeNameOf(type), dispatcher, mailbox };
  return `${EMIGRANT}${encodeURIComponent(JSON.stringify(destination))} ${type.name}`;
}

export function destinationOf({ source }: Pedigree): Destination {
  return JSON.parse(decodeURIComponent((source as string).split(' ')[1]!));
}
