import type { SqlValue, Statement } from '../store/store.js';

/** Checks what a program has given to `use`. The stores' drivers would each treat another kind of value differently. */
export function statementOf(use: string, sql: string, params: readonly SqlValue[]): Statement {
  if (typeof sql !== 'string') throw new TypeError(`${use} takes a statement, and its parameters`);
  const wrong = params.findIndex((param) => !isSqlValue(param));
  if (wrong >= 0) throw new TypeError(`$${wrong + 1} must be a string, a number, a bigint, a Uint8Array or null`);
  return { sql, params };
}

function isSqlValue(value: unknown): boolean {
  return value === null || ['string', 'number', 'bigint'].includes(typeof value) || value instanceof Uint8Array;
}
