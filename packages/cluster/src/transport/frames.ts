/**
 * All that one member can say to another. A batch's body is a MessagePack array of frames, and a frame is an array of
 * its kind and then its fields, in the order in which they are declared here.
 *
 * The program's values are in payloads. A payload is a MessagePack message of its own, in which refs and classes are
 * indexes into two lists. So a gateway can translate those lists, and pass the bytes on unread.
 */
import { pack, unpack } from '@corecast/wire/msgpack';
import {
  amount,
  boolean,
  bytes,
  count,
  finite,
  list,
  optional,
  type RecordSchema,
  record,
  text,
  textOrCount,
  time,
  type ValueOf,
} from './schema.js';

const payload = record({ bytes, refs: list(text), classKeys: list(text) });

/** `expiresAt` and `deadline` are by the sender's clock: see `Batch.sentAt`. */
const headers = record({
  priority: finite,
  expiresAt: time,
  deadline: time,
  timeoutMs: amount,
  push: boolean,
  window: count,
  windowBytes: amount,
  hashKey: optional(text),
  context: optional(record({ hops: count, sender: optional(text), cause: optional(text), trace: optional(text) })),
});

const ASK_FRAMES = {
  /** `target` is a ref's token. A tell has `askId` 0. The payload is the arguments. */
  message: record({ target: text, method: textOrCount, askId: count, payload, headers: optional(headers) }),
  resolve: record({ askId: count, payload }),
  reject: record({ askId: count, payload }),
  item: record({ askId: count, payload }),
  /** Lets a stream send more items. */
  credit: record({ askId: count, items: count }),
  cancel: record({ askId: count }),
  /** Asks when an ask last made progress. `progress` may answer more than once, each time more exactly. */
  inquiry: record({ askId: count }),
  progress: record({ askId: count, agoMs: time }),
  /** Does nothing but get acknowledged. */
  ping: record({}),
};

const aboutActor = record({ token: text, payload: optional(payload) });
const aboutService = record({ service: text, payload: optional(payload) });

const NOTICES = {
  // Death watch. The payload of `ended` is the cause.
  watch: aboutActor,
  stop: aboutActor,
  ended: aboutActor,

  // From a parent's member to the host of its child, which is named by its proxy's token.
  /** The payload is the error that ended the child's last life, and then the constructor's arguments. */
  spawn: record({
    token: text,
    parent: text,
    typeName: text,
    recreated: boolean,
    dispatcher: optional(text),
    mailbox: optional(text),
    payload: optional(payload),
  }),
  signal: record({
    token: text,
    signal: text,
    delayMs: optional(amount),
    path: optional(text),
    payload: optional(payload),
  }),

  // From the host back to the proxy. The payload is an error, where there is one.
  spawned: aboutActor,
  refused: aboutActor,
  leaving: aboutActor,
  failed: record({ token: text, restarts: count, origin: optional(text), payload: optional(payload) }),
  terminated: aboutActor,

  // The payload is the ref, or the event.
  register: aboutService,
  deregister: aboutService,
  event: record({ topic: text, payload: optional(payload) }),
};

type FramesOf<Schemas> = { [Kind in keyof Schemas]: { readonly kind: Kind } & ValueOf<Schemas[Kind]> }[keyof Schemas];

export type Payload = ValueOf<typeof payload>;
export type WireHeaders = ValueOf<typeof headers>;
/** A frame that is not part of a message or of its answer. */
export type Notice = FramesOf<typeof NOTICES>;
export type Frame = FramesOf<typeof ASK_FRAMES> | Notice;
export type FrameOf<Kind extends Frame['kind']> = Extract<Frame, { kind: Kind }>;

const SCHEMAS = new Map<unknown, RecordSchema<object>>(Object.entries({ ...ASK_FRAMES, ...NOTICES }));

/** The index of `target` in a message frame. It is nil if the previous message in the body has the same target. */
const TARGET = 1;

export function packFrames(frames: readonly Frame[]): Buffer {
  let lastTarget: string | undefined;
  return pack(
    frames.map((frame) => {
      const node = SCHEMAS.get(frame.kind)!.write(frame, [frame.kind]);
      if (frame.kind !== 'message') return node;
      if (frame.target === lastTarget) node[TARGET] = null;
      lastTarget = frame.target;
      return node;
    }),
  );
}

/** Returns an error in the place of each frame that is malformed. @throws if the body is not a list */
export function unpackFrames(body: Buffer): Iterable<Frame | Error> {
  const nodes = unpack(body);
  if (!Array.isArray(nodes)) throw new Error('its body is not a list of frames');
  return readFrames(nodes);
}

function* readFrames(nodes: unknown[]): Generator<Frame | Error> {
  let lastTarget: unknown;
  for (const node of nodes) {
    if (Array.isArray(node) && node[0] === 'message') lastTarget = node[TARGET] ??= lastTarget;
    yield readFrame(node);
  }
}

function readFrame(node: unknown): Frame | Error {
  const kind = Array.isArray(node) ? node[0] : undefined;
  const schema = SCHEMAS.get(kind);
  if (schema === undefined) return new Error('a frame is of no known kind');
  try {
    const frame: { kind?: unknown } = schema.read(node, 1);
    frame.kind = kind;
    return frame as Frame;
  } catch (error) {
    return new Error(`a ${kind} frame is ill-formed: ${(error as Error).message}`);
  }
}

/** A guess at what a frame takes besides its payload. */
const FRAME_BYTES = 32;

export function payloadOf(frame: Frame): Payload | undefined {
  return 'payload' in frame ? frame.payload : undefined;
}

/** About how many bytes the frame takes when packed. */
export function estimateBytes(frame: Frame): number {
  const payload = payloadOf(frame);
  if (payload === undefined) return FRAME_BYTES;
  return payload.refs.reduce((sum, token) => sum + token.length, FRAME_BYTES + payload.bytes.length);
}
