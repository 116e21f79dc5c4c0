/** What to send in place of a built-in that cannot travel. */
import { EXPOSE_IT, NODE_TYPES, SEND_FIGURES, STREAM_IT } from './node-types.js';

const SEND_ENTRIES = 'send its entries: [...it]';
const PASS_SIGNAL = 'give the signal to ref.with({ signal }), and read ctx.messageSignal in the handler';
const SEND_ITEMS = 'send an array, or call an async generator method with ref.stream in place of ask';
const MOVE_SIDES = 'move its .readable and .writable with transfer()';

/** By `Symbol.toStringTag`, which a program's class of the same name lacks. */
const BY_TAG: readonly [tag: RegExp, advice: string][] = [
  [/^Weak(Map|Set)$/, 'send a Map or a Set'],
  [/^WeakRef$/, 'send what its deref() gives'],
  [/^(Headers|URLSearchParams|FormData)$/, SEND_ENTRIES],
  [/^Request$/, 'send its url, method and [...headers], and move its body with transfer()'],
  [/^Response$/, 'send its status and [...headers], and move its body with transfer()'],
  [/^Abort(Signal|Controller)$/, PASS_SIGNAL],
  [/Generator$|Iterator( Helper)?$/, SEND_ITEMS],
  [/^Intl\.Locale$|^Temporal\./, 'send its toString()'],
  [/^Intl\./, 'send its locale and options, and create it where it is used'],
  [/^Text(En|De)coder$/, 'create one where it is used'],
  [/^(Text(En|De)coder|Compression|Decompression)Stream$/, MOVE_SIDES],
  [/^WebAssembly\.Instance$/, 'send its WebAssembly.Module, and instantiate that where it is used'],
];

export function adviceFor(value: object): string | undefined {
  const tag = String(Reflect.get(value, Symbol.toStringTag));
  return BY_TAG.find(([pattern]) => pattern.test(tag))?.[1] ?? adviceByClass(value, tag);
}

function adviceByClass(value: object, tag: string): string | undefined {
  const { Server, Socket } = process.getBuiltinModule('node:net');
  const { Stream } = process.getBuiltinModule('node:stream');
  // This covers TLS and HTTP, whose state Node cannot move.
  if (value instanceof Socket || value instanceof Server) return EXPOSE_IT;
  if (value instanceof Stream) return `move what Readable.toWeb() or Writable.toWeb() makes of it, or ${STREAM_IT}`;
  if (value.constructor?.name === 'ELDHistogram') return SEND_FIGURES;
  if (!NODE_TYPES.some(({ name }) => name === tag)) return undefined;
  return `it would arrive as a plain ${tag}, so send one of those`;
}
