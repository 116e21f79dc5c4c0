const MAX_TYPE_NAME_LENGTH = 200;

/** A `static typeName` names a class in paths, in stored data and between members. */
export function checkTypeName(type: { readonly name: string }, typeName: unknown): asserts typeName is string {
  const printable = typeof typeName === 'string' && /^[^\p{Cc}\p{Cs}]+$/u.test(typeName);
  if (printable && typeName.length <= MAX_TYPE_NAME_LENGTH) return;
  throw new TypeError(
    `${type.name || 'An anonymous class'} needs a typeName of 1 to ${MAX_TYPE_NAME_LENGTH} printable characters, ` +
      "as in static typeName = 'order'",
  );
}
