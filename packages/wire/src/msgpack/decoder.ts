import { ERROR_BASES, VIEWS, viewOn, WRAPPERS } from '../values/builtins.js';
import { createInstance, type LoadedClass, reviveInstance } from '../values/classes.js';
import { ErrorBuilder } from '../values/errors.js';
import { addField, sparseArray } from '../values/fields.js';
import { HEAP_BYTES } from '../values/sizes.js';
import { MalformedMessage, Tag } from './format.js';

/** The highest `maxDepth`, with room for the levels that a thrown value and a tagged leaf add. */
const MAX_DEPTH = 512;
/** The values of a message become the arguments of a call, which go on the stack. */
const MAX_VALUES = 65_535;

/** An array node, whose first item is its tag. */
type Items = readonly unknown[];

/**
 * Builds one message's values from its unpacked nodes. The bytes were foreign, so each node is checked where it is
 * used. Time and memory grow only with their length.
 */
export class Decoder {
  /** About how much memory the values take, apart from their text and binary data. */
  heapBytes = 0;
  readonly #refs: readonly object[];
  readonly #classes: readonly LoadedClass[];
  /** The objects by number. One that cannot be created until its contents are read is undefined meanwhile. */
  readonly #objects: unknown[] = [];
  /** The keys of each map so far. */
  readonly #maps: string[][] = [];
  #depth = 0;
  #inThrown = false;

  constructor(refs: readonly object[], classes: readonly LoadedClass[]) {
    this.#refs = refs;
    this.#classes = classes;
  }

  decode(message: unknown): unknown[] {
    if (!Array.isArray(message) || message.length > MAX_VALUES) malformed('it is not a list of values');
    return this.#elements([], message, 0);
  }

  #value(node: unknown): unknown {
    this.heapBytes += HEAP_BYTES.value;
    if (typeof node !== 'object' || node === null) return node;
    this.heapBytes += HEAP_BYTES.object;
    if (++this.#depth > MAX_DEPTH) malformed('it is nested too deeply');
    let value: unknown;
    if (Array.isArray(node)) value = this.#tagged(node);
    else if (node instanceof Map) value = this.#record(node);
    else value = this.#leaf(bin(node));
    this.#depth--;
    return value;
  }

  #tagged(items: Items): unknown {
    switch (items[0]) {
      case Tag.Array:
        return this.#elements(this.#register([]), items, 1);
      case Tag.LikeRecord:
        return this.#likeRecord(items);
      case Tag.Bare:
        return this.#fields(this.#register(Object.create(null)), items, 1);
      case Tag.SparseArray:
        return this.#fields(this.#register(sparseArray(integerBelow(2 ** 32, items[1]))), items, 2);
      case Tag.Map:
        return this.#map(items);
      case Tag.Set:
        return this.#set(items);
      case Tag.Ref:
        return this.#register(entry(this.#refs, ofLength(2, items)[1], 'a ref'));
      case Tag.Wrapper:
        return this.#leaf(wrapper(items));
      case Tag.View:
        return this.#leaf(view(ofLength(3, items)));
      case Tag.ArrayBuffer:
        return this.#leaf(bin(ofLength(2, items)[1]).buffer);
      case Tag.Instance:
        return this.#fields(this.#register(createInstance(this.#class(items[1]), this.#inThrown)), items, 2);
      case Tag.EncodedInstance:
        return this.#encodedInstance(ofLength(3, items));
      case Tag.Error:
        return this.#error(items);
      case Tag.BackReference:
        return entry(this.#objects, ofLength(2, items)[1], 'an earlier object');
      case Tag.Thrown:
        return this.#thrown(ofLength(2, items)[1]);
      default:
        return primitive(items);
    }
  }

  /** Gives the object its number. A container gets it while still empty, since its contents may refer to it. */
  #register<T>(object: T): T {
    this.#objects.push(object);
    return object;
  }

  /** Takes the number of an object that does not exist yet. */
  #reserve(): number {
    return this.#objects.push(undefined) - 1;
  }

  #complete<T>(id: number, object: T): T {
    this.#objects[id] = object;
    return object;
  }

  #leaf(object: object): object {
    this.heapBytes += HEAP_BYTES.leaf;
    return this.#register(object);
  }

  #class(index: unknown): LoadedClass {
    return entry(this.#classes, index, 'a class');
  }

  #elements(array: unknown[], items: Items, start: number): unknown[] {
    for (let i = start; i < items.length; i++) array.push(this.#value(items[i]));
    return array;
  }

  #record(map: Map<unknown, unknown>): object {
    const record = this.#register({});
    const keys: string[] = [];
    for (const key of map.keys()) keys.push(string(key));
    this.#maps.push(keys);
    let i = 0;
    for (const node of map.values()) addField(record, keys[i++]!, this.#value(node));
    return record;
  }

  #likeRecord(items: Items): object {
    const record = this.#register({});
    const keys = entry(this.#maps, items[1], 'an earlier map');
    ofLength(2 + keys.length, items);
    for (let i = 0; i < keys.length; i++) addField(record, keys[i]!, this.#value(items[2 + i]));
    return record;
  }

  #fields(owner: object, items: Items, start: number): object {
    checkGroups(items, start, 2);
    for (let i = start; i < items.length; i += 2) {
      const key = string(items[i]);
      if (key === 'length' && Array.isArray(owner)) malformed('an array has a field named length');
      addField(owner, key, this.#value(items[i + 1]));
    }
    return owner;
  }

  #map(items: Items): object {
    checkGroups(items, 1, 2);
    this.heapBytes += HEAP_BYTES.collection;
    const map = this.#register(new Map());
    for (let i = 1; i < items.length; i += 2) map.set(this.#value(items[i]), this.#value(items[i + 1]));
    return map;
  }

  #set(items: Items): object {
    this.heapBytes += HEAP_BYTES.collection;
    const set = this.#register(new Set());
    for (let i = 1; i < items.length; i++) set.add(this.#value(items[i]));
    return set;
  }

  #encodedInstance(items: Items): unknown {
    const id = this.#reserve();
    return this.#complete(id, reviveInstance(this.#class(items[1]), this.#value(items[2]), this.#inThrown));
  }

  #error(items: Items): object {
    const id = this.#reserve();
    const base = ERROR_BASES.find((name) => name === items[1]) ?? malformed('an error has an unknown base');
    const nameIndex = 3 + 2 * integerBelow(items.length, items[2]);
    checkGroups(items, nameIndex + 2, 3);
    const classes: [LoadedClass, unknown][] = [];
    for (let i = 3; i < nameIndex; i += 2) classes.push([this.#class(items[i]), this.#value(items[i + 1])]);
    const builder = new ErrorBuilder(base, classes, this.#value(items[nameIndex]), this.#value(items[nameIndex + 1]));
    this.#complete(id, builder.error);
    for (let i = nameIndex + 2; i < items.length; i += 3) {
      builder.add(string(items[i]), items[i + 1] === true, this.#value(items[i + 2]));
    }
    return builder.finish();
  }

  #thrown(node: unknown): unknown {
    this.#inThrown = true;
    const value = this.#value(node);
    this.#inThrown = false;
    return value;
  }
}

/** Reads a primitive, which is tagged if MessagePack has no type for it. */
function primitive(node: unknown): unknown {
  if (typeof node !== 'object' || node === null) return node;
  const [tag, content] = Array.isArray(node) && node.length <= 2 ? node : [];
  if (tag === Tag.NegativeZero) return -0;
  if (tag === Tag.Utf16) return bin(content).toString('utf16le');
  if (tag === Tag.BigInt && typeof content === 'string' && /^-?[0-9a-f]+$/.test(content)) {
    return construct('a BigInt', () =>
      content[0] === '-' ? -BigInt(`0x${content.slice(1)}`) : BigInt(`0x${content}`),
    );
  }
  return malformed('a value is of no known type');
}

function string(node: unknown): string {
  const text = primitive(node);
  return typeof text === 'string' ? text : malformed('a key is not a string');
}

function bin(node: unknown): Buffer {
  return Buffer.isBuffer(node) ? node : malformed('a value is of no known type');
}

function wrapper([, name, ...nodes]: Items): object {
  const type = WRAPPERS.find((each) => each.name === name) ?? malformed('a value is of no known type');
  const parts = nodes.map(primitive);
  return construct(`a ${type.name}`, () => type.create(parts));
}

function view([, name, node]: Items): object {
  const type = VIEWS.indexOf(name as string);
  const { buffer, length } = bin(node);
  const result = construct('a view', () => viewOn(type, buffer, 0, length));
  return result.byteLength === length ? result : malformed('a view ends inside an element');
}

/** Calls a built-in constructor, which may reject foreign arguments. */
function construct<T>(what: string, create: () => T): T {
  try {
    return create();
  } catch (cause) {
    throw new MalformedMessage(`${what} is invalid`, { cause });
  }
}

function entry<T>(list: readonly T[], index: unknown, what: string): T {
  return (typeof index === 'number' ? list[index] : undefined) ?? malformed(`${what} is missing`);
}

function integerBelow(limit: number, node: unknown): number {
  const valid = typeof node === 'number' && Number.isInteger(node) && node >= 0 && node < limit;
  return valid ? node : malformed('a count is out of range');
}

function ofLength(length: number, items: Items): Items {
  return items.length === length ? items : malformed('a value has the wrong number of parts');
}

/** Checks that the items from `start` on come in whole groups. */
function checkGroups(items: Items, start: number, groupSize: number): void {
  if (items.length < start || (items.length - start) % groupSize !== 0)
    malformed('a value has the wrong number of parts');
}

function malformed(why: string): never {
  throw new MalformedMessage(why);
}
