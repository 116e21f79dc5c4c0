/** Describes the records that members exchange, so that one declaration gives a record's type, its writer and its checks. */

/** Turns a value into a node for msgpackr, and back. */
export interface Schema<T> {
  write(value: T): unknown;
  /** @throws if the node, which comes from the network, is not such a value */
  read(node: unknown): T;
}

export type ValueOf<S> = S extends Schema<infer T> ? T : never;

type Fields = Record<string, Schema<unknown>>;
type OptionalKeys<F> = { [K in keyof F]: undefined extends ValueOf<F[K]> ? K : never }[keyof F];
type RecordOf<F> = { readonly [K in Exclude<keyof F, OptionalKeys<F>>]: ValueOf<F[K]> } & {
  readonly [K in OptionalKeys<F>]?: ValueOf<F[K]>;
};

export interface RecordSchema<T> extends Schema<T> {
  /** @param prefix nodes that come before the fields */
  write(value: T, prefix?: unknown[]): unknown[];
  /** @param start the index of the first field */
  read(node: unknown, start?: number): T;
}

function illFormed(expected: string): never {
  throw new Error(`a field is not ${expected}`);
}

export function primitive<T>(expected: string, isValid: (node: unknown) => boolean): Schema<T> {
  return { write: (value) => value, read: (node) => (isValid(node) ? (node as T) : illFormed(expected)) };
}

export const boolean = primitive<boolean>('a boolean', (node) => typeof node === 'boolean');
export const bytes = primitive<Buffer>('binary', Buffer.isBuffer);
export const count = primitive<number>('a count', (node) => Number.isSafeInteger(node) && (node as number) >= 0);
export const finite = primitive<number>('a finite number', Number.isFinite);
/** Infinity stands for never. */
export const time = primitive<number>('a time', (node) => typeof node === 'number' && !Number.isNaN(node));
/** Infinity stands for no limit. */
export const amount = primitive<number>('an amount', (node) => typeof node === 'number' && node >= 0);

/** UTF-8 would change a lone surrogate or a leading byte order mark, so such a string goes as binary UTF-16. */
export const text: Schema<string> = {
  write: (value) => (value.isWellFormed() && !value.startsWith('\ufeff') ? value : Buffer.from(value, 'utf16le')),
  read: (node) =>
    typeof node === 'string' ? node : Buffer.isBuffer(node) ? node.toString('utf16le') : illFormed('text'),
};

export const textOrCount: Schema<string | number> = {
  write: (value) => (typeof value === 'number' ? value : text.write(value)),
  read: (node) => (typeof node === 'number' ? count.read(node) : text.read(node)),
};

/** An absent value is nil, or is missing from the end of its record. */
export function optional<T>(schema: Schema<T>): Schema<T | undefined> {
  return {
    write: (value) => (value === undefined ? null : schema.write(value)),
    read: (node) => (node === null || node === undefined ? undefined : schema.read(node)),
  };
}

export function list<T>(schema: Schema<T>): Schema<T[]> {
  return {
    write: (values) => values.map((value) => schema.write(value)),
    read: (node) => (Array.isArray(node) ? node.map((item) => schema.read(item)) : illFormed('a list')),
  };
}

/** An array of the fields in their order. Further items are ignored, so a later release may append optional fields. */
export function record<F extends Fields>(fields: F): RecordSchema<RecordOf<F>> {
  const entries = Object.entries(fields).map(([key, schema]) => ({ key, schema }));
  return {
    write(value, prefix = []) {
      for (const { key, schema } of entries) prefix.push(schema.write((value as Record<string, unknown>)[key]));
      return prefix;
    },
    read(node, start = 0) {
      if (!Array.isArray(node)) return illFormed('a record');
      const value: Record<string, unknown> = {};
      let index = start;
      for (const { key, schema } of entries) value[key] = schema.read(node[index++]);
      return value as RecordOf<F>;
    },
  };
}
