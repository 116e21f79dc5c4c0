// Evaluates definitions to shapes, on demand and once each.
//
// A substitution looks forward, at the final value of its path. Where that would be circular it looks back: the
// definition being evaluated, and every later one of the same field, is hidden. So `a = ${a} [2]` extends the earlier
// `a`, and a cycle with nothing earlier to fall back on is simply not found.
import { concatenate } from './concatenate.js';
import { shorten } from './config-error.js';
import { type Budget, enforce } from './limits.js';
import { formatPath } from './path.js';
import { fieldsOf, hidesEarlier, type ObjectShape, type Outcome, overlay, type Shape, Slot } from './shape.js';
import type { Concatenation, Definition, Expression, Space, Substitution } from './syntax.js';
import { isSystemProperty, systemProperty } from './system-properties.js';
import { call, run, type Task } from './trampoline.js';

/** Why a lookup found nothing. */
type LookupFailure = 'absent' | 'nothing earlier' | 'contains it' | 'cycle';

const CYCLE_LINKS_SHOWN = 8;

export class Evaluator {
  readonly #root: ObjectShape;
  readonly #steps: Budget;
  readonly #known = new Map<Expression, Shape | undefined>();
  /** The substitutions being looked up, outermost first. */
  readonly #chain: Substitution[] = [];

  constructor(root: ObjectShape, steps: Budget) {
    this.#root = root;
    this.#steps = steps;
  }

  /** Undefined if the slot holds nothing but optional substitutions that are not defined. */
  outcomeOf(slot: Slot): Outcome | undefined {
    const count = slot.definitions.length;
    return slot.outcomes[count] ?? run(this.#fold(slot, count));
  }

  /** Combines a slot's first `count` definitions, newest first: whatever a non-object overrides is never evaluated. */
  *#fold(slot: Slot, count: number): Task<Outcome | undefined> {
    const { hiddenFrom } = slot;
    const newestFirst: Outcome[] = [];
    for (let left = count; left > 0; left--) {
      slot.hiddenFrom = left - 1;
      const alreadyFolded = left in slot.outcomes;
      const outcome = alreadyFolded ? slot.outcomes[left] : yield* this.#outcome(slot.definitions[left - 1]!);
      if (outcome) newestFirst.push(outcome);
      if (alreadyFolded || (outcome && hidesEarlier(outcome.shape))) break;
    }
    slot.hiddenFrom = hiddenFrom;

    const shape = overlay(newestFirst.map(({ shape }) => shape));
    // An object's origin is its first definition. Any other value's origin is its last.
    const source = newestFirst.findLast((outcome) => outcome.shape.type === shape?.type);
    slot.outcomes[count] = shape && source && { shape, definition: source.definition };
    return slot.outcomes[count];
  }

  *#outcome(definition: Definition): Task<Outcome | undefined> {
    this.#steps.spend(1, definition.place);
    const shape = yield* this.#evaluate(definition.expression);
    return shape && { shape, definition };
  }

  *#evaluate(expression: Expression): Task<Shape | undefined> {
    if ('text' in expression) return expression;
    if (expression.type === 'block') return { type: 'object', parts: [expression], sealed: false };
    if (this.#known.has(expression)) return this.#known.get(expression);

    const shape: Shape | undefined =
      expression.type === 'items'
        ? { type: 'list', parts: expression.definitions.map((item) => new Slot(item)) }
        : yield* call(expression.type === 'substitution' ? this.#substitute(expression) : this.#join(expression));
    this.#known.set(expression, shape);
    return shape;
  }

  *#join({ parts, place }: Concatenation): Task<Shape | undefined> {
    const defined: (Shape | Space)[] = [];
    for (const part of parts) {
      const shape = part.type === 'space' ? part : yield* this.#evaluate(part);
      if (shape) defined.push(shape);
    }
    return concatenate(defined, this.#steps, place);
  }

  *#substitute(substitution: Substitution): Task<Shape | undefined> {
    const { keys, scope, mode, place } = substitution;
    enforce('chain', this.#chain.push(substitution), place);
    let found = yield* this.#lookUp([...scope, ...keys], substitution);
    if (typeof found === 'string' && scope.length > 0) {
      const atRoot = yield* this.#lookUp(keys, substitution);
      if (atRoot !== 'absent') found = atRoot;
    }
    if (typeof found === 'string' && mode !== 'append') found = fromEnvironment(keys) ?? found;
    if (typeof found === 'string' && mode === 'required') throw this.#notFound(substitution, found);
    this.#chain.pop();
    return typeof found === 'string' ? undefined : found;
  }

  *#lookUp(keys: readonly string[], { place }: Substitution): Task<Shape | LookupFailure> {
    const placesFromRoot = place.placesFromRoot();
    this.#steps.spend(placesFromRoot.length + keys.length, place);
    let shape: Shape = this.#root;
    let failure: LookupFailure = 'absent';
    let onOwnPath = true;
    for (const [depth, key] of keys.entries()) {
      const slot: Slot | undefined = shape.type === 'object' ? fieldsOf(shape, this.#steps, place).get(key) : undefined;
      if (!slot) return failure;
      let count = Math.min(slot.definitions.length, slot.hiddenFrom);
      if (count < slot.definitions.length) failure = 'cycle';

      // A path that runs through the substitution's own field, or ends at one that encloses it, is circular however
      // the evaluation got here. `hiddenFrom` cannot tell when it came through a copy of the object.
      const enclosing = placesFromRoot[depth];
      onOwnPath &&= enclosing?.key === key;
      const circular = onOwnPath && (enclosing === place || depth === keys.length - 1);
      const index = circular ? slot.indexOf(enclosing!) : undefined;
      if (index !== undefined) {
        const { type } = slot.definitions[index]!.expression;
        if (type === 'block' || type === 'items') return 'contains it';
        count = Math.min(count, index);
        failure = 'nothing earlier';
      }

      const outcome: Outcome | undefined = yield* this.#fold(slot, count);
      if (!outcome) return failure;
      shape = outcome.shape;
    }
    return shape;
  }

  #notFound(substitution: Substitution, failure: LookupFailure): Error {
    const links = this.#chain.slice(-CYCLE_LINKS_SHOWN).map(format);
    const problem = {
      absent: isSystemProperty(substitution.keys.join('.'))
        ? 'is a JVM system property with no value here; set it in the configuration or the environment'
        : 'is not defined in the configuration or the environment',
      'nothing earlier': 'refers to the key it defines, which has no earlier value there',
      'contains it': 'refers to a value that contains it',
      cycle: `is part of a cycle: ${this.#chain.length > links.length ? '… → ' : ''}${links.join(' → ')}`,
    }[failure];
    return substitution.place.error(`${format(substitution)} ${problem}`, substitution.origin);
  }
}

function fromEnvironment(keys: readonly string[]): Shape | undefined {
  const name = keys.join('.');
  const text = Object.hasOwn(process.env, name) ? process.env[name] : systemProperty(name);
  return text === undefined ? undefined : { type: 'string', text };
}

function format({ keys, mode }: Substitution): string {
  return `\${${mode === 'required' ? '' : '?'}${shorten(formatPath(keys), 200)}}`;
}
