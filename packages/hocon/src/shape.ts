// A shape is a value evaluated just far enough to know its type. The fields of an object and the items of a list are
// still unevaluated, which is what lets an object refer into itself.
//
// Joining lists or merging objects only links the parts; they are flattened when the content is needed. A value that is
// extended n times therefore costs n steps and not n².
import type { Budget } from './limits.js';
import type { Block, Definition, Place } from './syntax.js';
import type { Scalar } from './value.js';

export type Shape = Scalar | ListShape | ObjectShape;

export interface ListShape {
  readonly type: 'list';
  readonly parts: readonly (Slot | ListShape)[];
}

export interface ObjectShape {
  readonly type: 'object';
  /** Later parts override earlier ones. */
  readonly parts: readonly (Block | ObjectShape)[];
  /** As in `ObjectValue`. */
  readonly sealed: boolean;
  /** Filled in by `blocksOf`. */
  blocks?: readonly Block[];
  /** Filled in by `fieldsOf`. */
  fields?: Map<string, Slot>;
}

/** A shape, and the definition to point at when it is wrong. */
export interface Outcome {
  readonly shape: Shape;
  readonly definition: Definition;
}

/** A field or a list item, with all its definitions from the oldest to the newest. */
export class Slot {
  readonly definitions: Definition[];
  /** While a definition is being evaluated, its index: it and all later ones are hidden from lookups. */
  hiddenFrom = Number.POSITIVE_INFINITY;
  /** Caches the outcome of the first n definitions, by n. */
  readonly outcomes: (Outcome | undefined)[] = [];
  #indices: Map<Place, number> | undefined;

  constructor(first: Definition) {
    this.definitions = [first];
  }

  indexOf(place: Place): number | undefined {
    // Reversed, so that the first occurrence of a repeated definition is the one kept.
    this.#indices ??= new Map(this.definitions.map(({ place }, index) => [place, index] as const).reverse());
    return this.#indices.get(place);
  }
}

export function hidesEarlier(shape: Shape): boolean {
  return shape.type !== 'object' || shape.sealed;
}

/** Merges shapes that are given from the highest priority to the lowest. */
export function overlay(shapes: readonly Shape[]): Shape | undefined {
  const parts: ObjectShape[] = [];
  for (const shape of shapes) {
    if (shape.type === 'object') parts.push(shape);
    if (hidesEarlier(shape)) break;
  }
  if (shapes.length === 1 || parts.length === 0) return shapes[0];
  return { type: 'object', parts: parts.reverse(), sealed: shapes.some(hidesEarlier) };
}

export function itemsOf(list: ListShape, steps: Budget, place: Place): Slot[] {
  const items: Slot[] = [];
  const pending: (Slot | ListShape)[] = [list];
  for (let part = pending.pop(); part; part = pending.pop()) {
    if (part instanceof Slot) {
      items.push(part);
    } else {
      steps.spend(part.parts.length, place);
      for (const inner of part.parts) pending.push(inner);
    }
  }
  return items.reverse();
}

export function fieldsOf(object: ObjectShape, steps: Budget, place: Place): ReadonlyMap<string, Slot> {
  if (object.fields) return object.fields;
  const fields = new Map<string, Slot>();
  for (const { definitions } of blocksOf(object, steps, place)) {
    steps.spend(definitions.length, place);
    for (const definition of definitions) {
      const key = String(definition.place.key);
      const slot = fields.get(key);
      if (slot) slot.definitions.push(definition);
      else fields.set(key, new Slot(definition));
    }
  }
  object.fields = fields;
  return fields;
}

/** What an object is made of, from the lowest priority to the highest. Objects made of the same blocks are equal. */
export function blocksOf(object: ObjectShape, steps: Budget, place: Place): readonly Block[] {
  if (object.blocks) return object.blocks;

  // `a = ${a} {…}` merges the old blocks in a second time, so their count could double with each line. But a repeated
  // block matters only twice: its first occurrence orders its keys and is where it looks back from, its last overrides.
  const first = distinctBlocks(object, 'first', steps, place);
  const last = distinctBlocks(object, 'last', steps, place);
  object.blocks = first.every((block, index) => block === last[index]) ? first : [...first, ...last];
  return object.blocks;
}

/** An object's blocks from the lowest priority to the highest, each at its first or its last occurrence. */
function distinctBlocks(object: ObjectShape, keep: 'first' | 'last', steps: Budget, place: Place): Block[] {
  const blocks: Block[] = [];
  const seen = new Set<Block | ObjectShape>();
  const pending: (Block | ObjectShape)[] = [object];
  for (let part = pending.pop(); part; part = pending.pop()) {
    if (seen.has(part)) continue;
    seen.add(part);
    if (part.type === 'block') {
      blocks.push(part);
    } else {
      steps.spend(part.parts.length, place);
      for (const inner of keep === 'first' ? part.parts.toReversed() : part.parts) pending.push(inner);
    }
  }
  return keep === 'first' ? blocks : blocks.reverse();
}
