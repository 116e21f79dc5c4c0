/**
 * All that one member can say to another. A batch's body is a MessagePack array of frames, and a frame is an array of
 * its kind's number and then its fields. Both follow the order in which they are declared here, from 1. Kind 0
 * is for messages, and holds as many in a row as have the same target and method:
 *
 *   [0, target, method, ask id, payload, headers, ask id, payload, headers, …]
 *
 * The program's values are in payloads. A payload is a MessagePack message of its own, in which refs and classes are
 * indexes into two lists. So a gateway can translate those lists, and pass the bytes on unread. A few scalars need no
 * such message, and are their own payload.
 */
import { areScalars } from '@corecast/core/internal';
import { pack, unpackInPlace } from '@corecast/wire/msgpack';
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
  type Schema,
  text,
  textOrCount,
  time,
  type ValueOf,
} from './schema.js';

export type Payload = ValueOf<typeof packed> | unknown[];

const packed = record({ bytes, refs: list(text), classKeys: list(text) });

/** Empty lists are left out, so that the commonest packed payload is only its bytes. */
const payload: Schema<Payload> = {
  write(value) {
    if (Array.isArray(value)) return value;
    return value.refs.length + value.classKeys.length === 0 ? value.bytes : packed.write(value);
  },
  read(node) {
    if (!Array.isArray(node)) return { bytes: bytes.read(node), refs: [], classKeys: [] };
    return areScalars(node) ? node : packed.read(node);
  },
};

/** `expiresAt` and `deadline` are by the sender's clock: see `Batch.sentAt`. */
const headers = optional(
  record({
    priority: finite,
    expiresAt: time,
    deadline: time,
    timeoutMs: amount,
    push: boolean,
    window: count,
    windowBytes: amount,
    hashKey: optional(text),
    trace: optional(record({ hops: count, sender: optional(text), cause: optional(text), context: optional(text) })),
    progress: optional(boolean),
    contextValues: optional(list(text)),
  }),
);

const reply = record({ askId: count, payload });

const ASK_FRAMES = {
  result: reply,
  error: reply,
  item: reply,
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
  /** If the child is `recreated`, the payload is the error that ended its last life. */
  spawn: record({
    token: text,
    parent: text,
    typeName: text,
    args: payload,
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

export type WireHeaders = NonNullable<ValueOf<typeof headers>>;

interface Message {
  readonly kind: 'message';
  /** A ref's token. */
  readonly target: string;
  readonly method: string | number;
  /** A tell has 0. */
  readonly askId: number;
  /** The arguments. */
  readonly payload: Payload;
  readonly headers?: WireHeaders | undefined;
}

/** A frame that is not part of a message or of its answer. */
export type Notice = FramesOf<typeof NOTICES>;
export type Frame = Message | FramesOf<typeof ASK_FRAMES> | Notice;
export type FrameOf<Kind extends Frame['kind']> = Extract<Frame, { kind: Kind }>;

const SCHEMAS: Record<string, RecordSchema<object>> = { ...ASK_FRAMES, ...NOTICES };
const KINDS = ['message', ...Object.keys(SCHEMAS)];
const MESSAGES = 0;
/** How many items a frame of messages has before the first message, and for each message. */
const HEAD_ITEMS = 3;
const MESSAGE_ITEMS = 3;

export function packFrames(frames: readonly Frame[]): Buffer {
  const nodes: unknown[][] = [];
  let previous: Frame | undefined;
  for (const frame of frames) {
    if (frame.kind === 'message') {
      const { target, method } = frame;
      const continues = previous?.kind === 'message' && previous.target === target && previous.method === method;
      if (!continues) nodes.push([MESSAGES, text.write(target), textOrCount.write(method)]);
      nodes[nodes.length - 1]!.push(frame.askId, payload.write(frame.payload), headers.write(frame.headers));
    } else {
      nodes.push(SCHEMAS[frame.kind]!.write(frame, [KINDS.indexOf(frame.kind)]));
    }
    previous = frame;
  }
  return pack(nodes);
}

/**
 * Passes on each frame, or an error in the place of one that is malformed. The bytes of payloads are views of the body.
 * @throws if the body is not a list
 */
export function unpackFrames(body: Buffer, receive: (frame: Frame | Error) => void): void {
  const nodes = unpackInPlace(body);
  if (!Array.isArray(nodes)) throw new Error('its body is not a list of frames');
  for (const node of nodes) {
    const kind = Array.isArray(node) && typeof node[0] === 'number' ? KINDS[node[0]] : undefined;
    if (kind === undefined) receive(new Error('a frame is of no known kind'));
    else if (kind !== 'message' || node.length <= HEAD_ITEMS) receive(readFrame(kind, node));
    else
      for (let index = HEAD_ITEMS; index < node.length; index += MESSAGE_ITEMS) receive(readFrame(kind, node, index));
  }
}

/** @param index where in the node a message begins */
function readFrame(kind: string, node: unknown[], index = HEAD_ITEMS): Frame | Error {
  try {
    if (kind !== 'message') return Object.assign(SCHEMAS[kind]!.read(node, 1), { kind }) as Frame;
    return {
      kind,
      target: text.read(node[1]),
      method: textOrCount.read(node[2]),
      askId: count.read(node[index]),
      payload: payload.read(node[index + 1]),
      headers: headers.read(node[index + 2]),
    };
  } catch (error) {
    return new Error(`a ${kind} frame is ill-formed: ${(error as Error).message}`);
  }
}

/** A guess at what a frame takes besides a packed payload. */
const FRAME_BYTES = 32;

/** The frame's payload, if it has one that is packed. */
export function payloadOf(frame: Frame): ValueOf<typeof packed> | undefined {
  return 'payload' in frame && !Array.isArray(frame.payload) ? frame.payload : undefined;
}

/** About how many bytes the frame takes when packed. */
export function estimateBytes(frame: Frame): number {
  const payload = payloadOf(frame);
  if (payload === undefined) return FRAME_BYTES;
  return payload.refs.reduce((sum, token) => sum + token.length, FRAME_BYTES + payload.bytes.length);
}
