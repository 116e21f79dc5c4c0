/** How actors, classes and errors are spelt for those who watch. */
import type { Traits } from '../actor/blueprint.js';
import type { Postmark } from '../actor/envelope.js';
import type { Catalog } from '../actor/venue.js';
import { messageOf } from '../errors.js';

/** An id or an error's message can be of any length, and each is kept and sent many times. */
const MAX_TEXT_LENGTH = 2000;

export function classNameOf(source: Traits['source'], catalog: Catalog): string {
  if (typeof source !== 'object') return named(typeof source === 'string' ? catalog.nameOf(source) : source.name);
  const name: unknown = Object.getPrototypeOf(source.exposed)?.constructor?.name;
  return name === undefined || name === 'Object' ? '(exposed)' : named(name);
}

function named(name: unknown): string {
  return typeof name === 'string' && name !== '' ? name : '(anonymous)';
}

export function messageId({ thread, number }: Postmark): string {
  return `${thread}-${number}`;
}

export function errorText(error: unknown): string {
  // `String` gives an error's name and message, and `messageOf` never throws.
  return clip(messageOf({ toString: () => String(error) }));
}

/** The cut is a copy, since a slice would keep the whole text alive. */
export function clip(text: string): string {
  return text.length <= MAX_TEXT_LENGTH ? text : `${Buffer.from(text.slice(0, MAX_TEXT_LENGTH))}…`;
}
