import { ERROR_BASES, VIEWS, WRAPPERS } from './builtins.js';
import type { Class } from './host.js';
import { isNative, NODE_TYPES, nodeTypeOf } from './node-types.js';
import { Thrown } from './thrown.js';

/** How an object travels, which its prototype decides. */
export interface Kind {
  readonly is:
    | 'record'
    | 'bare'
    | 'array'
    | 'map'
    | 'set'
    | 'wrapper'
    | 'view'
    | 'arrayBuffer'
    | 'sharedArrayBuffer'
    | 'cloned'
    | 'moved'
    | 'error'
    | 'thrown'
    | 'instance';
  /** The index of its type in `WRAPPERS`, `VIEWS`, `ERROR_BASES` or `NODE_TYPES`, if one of those lists it. */
  readonly type: number;
}

const kind = (is: Kind['is'], type = 0): Kind => ({ is, type });
const RECORD = kind('record');
const BARE = kind('bare');
const ARRAY = kind('array');
const INSTANCE = kind('instance');

/** Built-ins are known by name, because each vm context has built-ins of its own. */
const BUILT_IN = new Map<string, Kind>([
  ['Object', RECORD],
  ['Array', ARRAY],
  ['Map', kind('map')],
  ['Set', kind('set')],
  ['ArrayBuffer', kind('arrayBuffer')],
  ['SharedArrayBuffer', kind('sharedArrayBuffer')],
  ...WRAPPERS.map(({ name }, type) => [name, kind('wrapper', type)] as const),
  ...VIEWS.map((name, type) => [name, kind('view', type)] as const),
  ...ERROR_BASES.map((name, type) => [name, kind('error', type)] as const),
]);

const kindsByPrototype = new WeakMap<object, Kind>([[Thrown.prototype, kind('thrown')]]);

export function kindOf(value: object): Kind {
  const prototype: object | null = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) return RECORD;
  if (prototype === Array.prototype && Array.isArray(value)) return ARRAY;
  const found = kindFor(prototype);
  return found === ARRAY && !Array.isArray(value) ? INSTANCE : found;
}

function kindFor(prototype: object | null): Kind {
  if (prototype === null) return BARE;
  let found = kindsByPrototype.get(prototype);
  if (found !== undefined) return found;

  const type = classOf(prototype);
  found = nodeKindFor(prototype) ?? (type && builtInKindFor(type));
  if (found === undefined) {
    const inherited = kindFor(Object.getPrototypeOf(prototype));
    // An empty prototype adds nothing. It may be filled later, so this result is not cached.
    if ((inherited === RECORD || inherited === BARE) && Reflect.ownKeys(prototype).length === 0) return inherited;
    found = inherited.is === 'error' ? inherited : INSTANCE;
  }
  kindsByPrototype.set(prototype, found);
  return found;
}

function builtInKindFor(type: Class): Kind | undefined {
  // The fake timers of Jest and vitest put a subclass with this mark in the place of `Date`.
  if (Object.hasOwn(type, 'isFake') && Object.getPrototypeOf(type).name === 'Date') return BUILT_IN.get('Date');
  return isBuiltIn(type) ? BUILT_IN.get(type.name) : undefined;
}

/** What Node has cloned or moved may have a prototype of its own, which names the class as its constructor. */
function nodeKindFor(prototype: object): Kind | undefined {
  const type = nodeTypeOf(Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value);
  return type < 0 ? undefined : kind(NODE_TYPES[type]!.is, type);
}

/** The class whose instances have exactly this prototype. */
export function classOf(prototype: object): Class | undefined {
  const type: unknown = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  return typeof type === 'function' && type.prototype === prototype ? (type as Class) : undefined;
}

export function isBuiltIn(type: Class): boolean {
  // Node implements these in JavaScript, so they have no native code.
  if ([Buffer, URL].includes(type as never) || nodeTypeOf(type) >= 0) return true;
  if (type.name === 'DOMException') return type === Reflect.get(globalThis, type.name);
  return isNative(type);
}
