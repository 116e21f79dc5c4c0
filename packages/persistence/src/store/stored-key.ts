/** Any string is an id. Text columns cannot hold a NUL or a lone surrogate, and an index cannot hold a long one. */
import { createHash } from 'node:crypto';

const MAX_PLAIN_LENGTH = 200;

/** The text itself, or else `#` and its hash. */
export function storedKey(text: string): string {
  const plain = text.length <= MAX_PLAIN_LENGTH && !text.startsWith('#') && !text.includes('\0') && text.isWellFormed();
  return plain ? text : `#${createHash('sha256').update(text, 'utf16le').digest('hex')}`;
}

/** The columns `id` and `full_id`. */
export function idColumns(id: string): [key: string, full: string | null] {
  const key = storedKey(id);
  return [key, key === id ? null : JSON.stringify(id)];
}

export function withFullId<Row extends { readonly id: string }>(row: Row & { readonly full_id: string | null }): Row {
  const { full_id, ...rest } = row;
  return (full_id === null ? rest : { ...rest, id: JSON.parse(full_id) }) as object as Row;
}
