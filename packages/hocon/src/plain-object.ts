import { tryParsePath } from './path.js';
import { type Block, define, type Expression, type Place } from './syntax.js';

/** Reads a JavaScript object, whose keys are path expressions, as the content of the object at `root`. */
export function readPlainObject(object: unknown, root: Place): Block {
  const ancestors = new Set<object>();

  function read(value: unknown, place: Place): Expression {
    if (value === null) return { type: 'null', text: 'null' };
    if (typeof value === 'string') return { type: 'string', text: value };
    if (typeof value === 'boolean') return { type: 'boolean', text: String(value) };
    if (Number.isFinite(value)) return { type: 'number', text: String(value) };
    if (Array.isArray(value)) return { type: 'items', definitions: children(value, place, (_, index) => [index]) };
    if (isPlainObject(value)) return { type: 'block', definitions: children(value, place, pathOf) };
    throw place.error(`expected a string, finite number, boolean, null, array or plain object, found ${nameOf(value)}`);
  }

  function children(container: object, place: Place, keysOf: (key: string, index: number) => (string | number)[]) {
    if (ancestors.has(container)) throw place.error('this value contains itself');
    ancestors.add(container);
    const definitions = Object.entries(container).flatMap(([key, value], index) =>
      value === undefined ? [] : define(place, keysOf(key, index), root.origin, (child) => read(value, child)),
    );
    ancestors.delete(container);
    return definitions;
  }

  if (!isPlainObject(object)) throw root.error(`expected a plain object, found ${nameOf(object)}`);
  return { type: 'block', definitions: children(object, root, pathOf) };
}

/** A key such as `/v1.0` is a name with a dot in it, though it would parse as a path of two keys. */
function pathOf(key: string): string[] {
  return (key.startsWith('/') ? undefined : tryParsePath(key)) ?? [key];
}

function isPlainObject(value: unknown): value is object {
  if (typeof value !== 'object' || value === null) return false;
  // Not a comparison with Object.prototype: an object from a vm context has its own.
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

function nameOf(value: unknown): string {
  if (value === null || value === undefined || typeof value === 'number') return String(value);
  return typeof value === 'object' ? `an instance of ${value.constructor?.name || 'a class'}` : `a ${typeof value}`;
}
