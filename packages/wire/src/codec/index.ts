export { Codec, Deferred } from './codec.js';
export type { Class, CodecHost, CodecLimits, RefForm } from './host.js';
export { kindOf } from './kinds.js';
export { Packet, Source } from './packet.js';
export { keepingMarks, markPorts, type Transferable, transfer } from './transfer.js';
export { type FieldPath, formatFieldPath, Unsendable } from './unsendable.js';
