// A configuration as written: nothing is merged or looked up yet. HOCON, .properties and plain objects all become this.
import { ConfigError, type Origin } from './config-error.js';
import { Budget, enforce } from './limits.js';
import { formatPath } from './path.js';
import type { Scalar } from './value.js';

export type Expression = Scalar | Block | ListLiteral | Substitution | Concatenation;

/** One `key = expression`, or one item of a list. */
export interface Definition {
  readonly place: Place;
  readonly expression: Expression;
}

/** What stands between a pair of braces, in order. A key may be defined many times. */
export interface Block {
  readonly type: 'block';
  readonly definitions: readonly Definition[];
}

export interface ListLiteral {
  readonly type: 'items';
  readonly definitions: readonly Definition[];
}

export interface Substitution {
  readonly type: 'substitution';
  /** The path as written. */
  readonly keys: readonly string[];
  /** Where its file was included, which is where the path is tried first. */
  readonly scope: readonly string[];
  /** `append` is the `${?a}` that `a += b` implies, which looks nowhere but at `a`. */
  readonly mode: 'required' | 'optional' | 'append';
  readonly place: Place;
  readonly origin: Origin;
}

export interface Concatenation {
  readonly type: 'concatenation';
  readonly parts: readonly (Expression | Space)[];
  readonly place: Place;
}

/** Unquoted whitespace between two parts: text if they turn out to be text, and nothing otherwise. */
export interface Space {
  readonly type: 'space';
  readonly text: string;
}

/** Where one definition stands, in its file and in the tree. Each new `Place` counts against the limits. */
export class Place {
  readonly origin: Origin;
  /** The key is a number for an item of a list. */
  readonly key: string | number;
  readonly #parent: Place | undefined;
  readonly #depth: number;
  readonly #values: Budget;

  private constructor(parent: Place | undefined, key: string | number, origin: Origin) {
    this.origin = origin;
    this.key = key;
    this.#parent = parent;
    this.#depth = parent ? parent.#depth + 1 : 0;
    this.#values = parent ? parent.#values : new Budget('values');
  }

  static root(origin: Origin): Place {
    return new Place(undefined, '', origin);
  }

  child(key: string | number, origin: Origin): Place {
    const place = new Place(this, key, origin);
    enforce('nesting', place.#depth, place);
    this.#values.spend(1, place);
    return place;
  }

  /** Each further part of a path or a concatenation costs as much to keep as a value. */
  countParts(count: number, origin = this.origin): void {
    this.#values.spend(count, { error: (problem) => this.error(problem, origin) });
  }

  /** The places that lead from the root to this one, without the root. */
  placesFromRoot(): Place[] {
    const places: Place[] = [];
    for (let place: Place = this; place.#parent; place = place.#parent) places.push(place);
    return places.reverse();
  }

  /** Undefined inside a list, where no path leads. */
  path(): string[] | undefined {
    const keys = this.placesFromRoot().map(({ key }) => key);
    return keys.every((key) => typeof key === 'string') ? keys : undefined;
  }

  error(problem: string, origin = this.origin): ConfigError {
    const steps = this.placesFromRoot().map(({ key }) =>
      typeof key === 'number' ? `[${key}]` : `.${formatPath([key])}`,
    );
    return new ConfigError(problem, { origin, key: steps.join('').slice(1) });
  }
}

/** Defines a path under `parent`: `a.b = x` is `a { b = x }`. */
export function define(
  parent: Place,
  keys: readonly (string | number)[],
  origin: Origin,
  read: (place: Place) => Expression,
): Definition {
  const places: Place[] = [];
  for (const key of keys) places.push((places.at(-1) ?? parent).child(key, origin));
  const leaf = places.pop()!;
  return places.reduceRight<Definition>(
    (inner, place) => ({ place, expression: { type: 'block', definitions: [inner] } }),
    { place: leaf, expression: read(leaf) },
  );
}
