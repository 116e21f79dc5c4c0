/** Data that the kernel carries between threads for an extension, without reading it. It must be sendable. */
export interface ExtensionData<Data = unknown> {
  /** The extension's id. */
  readonly extension: string;
  readonly data: Data;
}

/**
 * The arguments of a message, or a reply, in an extension's own encoding. In a list of values it stands alone, for all
 * of them. It passes through threads as it is, so the values are encoded only once and decoded only once.
 */
export abstract class EncodedValues {
  /** Whether these arguments are on their way to the extension, and not yet to the actor that is to read them. */
  abstract readonly inTransit: boolean;
  abstract readonly byteLength: number;

  /** The extension's id, and then what it needs to rebuild this object on another thread. */
  abstract toList(): readonly [extension: string, ...data: unknown[]];

  /** Returns a promise if classes have to be loaded first. Throws or rejects if the values cannot be decoded. */
  abstract decode(): DecodedValues | Promise<DecodedValues>;

  /** The values for a dead letter's event: decoded if that can be done at once, and otherwise none. */
  abstract preview(): unknown[];

  /** Encodes a reply to these arguments in the same way, unless it can travel as it is. Throws `Unsendable`. */
  abstract encodeReply(value: unknown): unknown;
}

export interface DecodedValues {
  readonly values: unknown[];
  /** About how much memory they take. */
  readonly bytes: number;
}

export function encodedIn(values: readonly unknown[]): EncodedValues | undefined {
  const only = values.length === 1 ? values[0] : undefined;
  return typeof only === 'object' && only instanceof EncodedValues ? only : undefined;
}
