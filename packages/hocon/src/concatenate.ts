import { type Budget, enforce } from './limits.js';
import { fieldsOf, type ListShape, overlay, type Shape } from './shape.js';
import type { Place, Space } from './syntax.js';
import { describe, indexedItems } from './value.js';

/** Joins the adjacent parts of one value: text with text, lists with lists, objects with objects. */
export function concatenate(parts: readonly (Shape | Space)[], steps: Budget, place: Place): Shape | undefined {
  const shapes = parts.filter((part) => part.type !== 'space');
  const container = shapes.find(({ type }) => type === 'list') ?? shapes.find(({ type }) => type === 'object');
  if (!container) return parts.length === shapes.length && shapes.length <= 1 ? shapes[0] : joinText(parts, place);

  const refuse = (mismatched: Shape): never => {
    const pair =
      shapes.indexOf(mismatched) < shapes.indexOf(container) ? [mismatched, container] : [container, mismatched];
    throw place.error(`cannot join ${pair.map(describe).join(' and ')}`);
  };
  if (container.type === 'object') {
    return overlay(shapes.map((shape) => (shape.type === 'object' ? shape : refuse(shape))).reverse());
  }
  return { type: 'list', parts: shapes.map((shape) => asList(shape, steps, place) ?? refuse(shape)) };
}

function joinText(parts: readonly (Shape | Space)[], place: Place): Shape {
  let text = '';
  for (const part of parts) {
    // Unlike join(), += links strings without copying them.
    if ('text' in part) text += part.text;
    enforce('expandedText', text.length, place);
  }
  return { type: 'string', text };
}

function asList(shape: Shape, steps: Budget, place: Place): ListShape | undefined {
  if (shape.type !== 'object') return shape.type === 'list' ? shape : undefined;
  const fields = fieldsOf(shape, steps, place);
  steps.spend(fields.size, place);
  const parts = indexedItems(fields);
  return parts && { type: 'list', parts };
}
