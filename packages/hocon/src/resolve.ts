import { Evaluator } from './evaluator.js';
import { Budget, enforce } from './limits.js';
import { blocksOf, fieldsOf, itemsOf, type ListShape, type ObjectShape, type Slot } from './shape.js';
import { type Block, define, type Expression, Place } from './syntax.js';
import type { ObjectValue, Value } from './value.js';

/** Merges and substitutes a whole document. Substitutions see it over `fallback`, but the result leaves that out. */
export function resolve(document: Block, root: Place, fallback?: ObjectValue): ObjectValue {
  const steps = new Budget('mergeSteps');
  const own: ObjectShape = { type: 'object', parts: [document], sealed: false };
  const whole = fallback ? { ...own, parts: [asBlock(fallback, Place.root(fallback.origin)), document] } : own;
  const evaluator = new Evaluator(whole, steps);
  // Cycles are broken as seen from the tree that lookups use, so that one goes first.
  const resolved = new Expansion(evaluator, steps).object(whole, root);
  return fallback ? new Expansion(evaluator, steps).object(own, root) : resolved;
}

/** One walk that evaluates everything under a shape. Each copy counts, so substitutions cannot multiply unnoticed. */
class Expansion {
  readonly #evaluator: Evaluator;
  readonly #steps: Budget;
  readonly #values = new Budget('expandedValues');
  readonly #text = new Budget('expandedText');
  /** What each enclosing value is made of. Its shape would not reveal a cycle, since every merge makes a new one. */
  readonly #ancestors: (readonly (Block | ListShape)[])[] = [];

  constructor(evaluator: Evaluator, steps: Budget) {
    this.#evaluator = evaluator;
    this.#steps = steps;
  }

  /** `copiedBy` is the outermost substitution above this value. An error about size points at it. */
  object(shape: ObjectShape, place: Place, copiedBy?: Place): ObjectValue {
    const fields = new Map<string, Value>();
    for (const [key, slot] of fieldsOf(shape, this.#steps, copiedBy ?? place)) {
      this.#text.spend(key.length, copiedBy ?? place);
      const value = this.#slot(slot, copiedBy);
      if (value) fields.set(key, value);
    }
    return { type: 'object', fields, sealed: shape.sealed, origin: place.origin };
  }

  #slot(slot: Slot, outerCopiedBy: Place | undefined): Value | undefined {
    const outcome = this.#evaluator.outcomeOf(slot);
    this.#values.spend(1, outerCopiedBy ?? slot.definitions[0]!.place);
    if (!outcome) return undefined;

    const { shape } = outcome;
    const { place, expression } = outcome.definition;
    const copies = expression.type === 'substitution' || expression.type === 'concatenation';
    const copiedBy = outerCopiedBy ?? (copies ? place : undefined);
    enforce('nesting', this.#ancestors.length + 1, copiedBy ?? place);
    if ('text' in shape) {
      this.#text.spend(shape.text.length, copiedBy ?? place);
      return { type: shape.type, text: shape.text, origin: place.origin };
    }

    const composition = shape.type === 'object' ? blocksOf(shape, this.#steps, copiedBy ?? place) : [shape];
    if (this.#ancestors.some((outer) => sameItems(outer, composition))) {
      if (expression.type === 'substitution' && expression.mode === 'optional') return undefined;
      throw place.error('a cycle of substitutions makes this value contain itself');
    }
    this.#ancestors.push(composition);
    const value: Value =
      shape.type === 'object'
        ? this.object(shape, place, copiedBy)
        : {
            type: 'list',
            items: this.#items(itemsOf(shape, this.#steps, copiedBy ?? place), copiedBy),
            origin: place.origin,
          };
    this.#ancestors.pop();
    return value;
  }

  #items(slots: readonly Slot[], copiedBy: Place | undefined): Value[] {
    return slots.map((slot) => this.#slot(slot, copiedBy)).filter((item) => item !== undefined);
  }
}

function sameItems<T>(a: readonly T[], b: readonly T[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}

function asBlock({ fields }: ObjectValue, place: Place): Block {
  return { type: 'block', definitions: Array.from(fields, ([key, value]) => asDefinition(key, value, place)) };
}

function asDefinition(key: string | number, value: Value, parent: Place) {
  return define(parent, [key], value.origin, (place): Expression => {
    if (value.type === 'object') return asBlock(value, place);
    if (value.type !== 'list') return value;
    return { type: 'items', definitions: value.items.map((item, index) => asDefinition(index, item, place)) };
  });
}
