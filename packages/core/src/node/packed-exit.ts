/** A structured clone drops an error's `name` and `code`, and all of an error that came from a worker. So a cause goes as fields. */
import type { Exit } from '../system/environment.js';

export interface PackedExit extends Exit {
  readonly errorFields?: object;
}

export function packExit(exit: Exit): PackedExit {
  const { cause, ...rest } = exit;
  if (!(cause instanceof Error)) return exit;
  const { name, message, stack } = cause;
  const primitives = Object.entries(cause).filter(([, value]) => Object(value) !== value);
  return { ...rest, errorFields: { name, message, stack, ...Object.fromEntries(primitives) } };
}

export function unpackExit({ errorFields, ...exit }: PackedExit): Exit {
  return errorFields === undefined ? exit : { ...exit, cause: Object.assign(new Error(), errorFields) };
}
