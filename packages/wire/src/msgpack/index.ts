export type { LoadedClass } from '../values/classes.js';
export { findClasses, missingClass } from '../values/loading.js';
export { MessagePackCodec } from './codec.js';
export type { MessagePackHost } from './encoder.js';
export { MalformedMessage, numberNode, type PackedValues, stringNode, Tag } from './format.js';
export { pack, unpack, unpackInPlace } from './packr.js';
