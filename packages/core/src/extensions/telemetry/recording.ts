/**
 * The file that holds one actor's messages: a line of JSON for each start and each message, as docs/observing.md
 * describes. Arguments are MessagePack, with a ref as its path and a class as its name. Every later release has to read
 * what this writes. The test kit does the reading.
 */

import { type Class, formatFieldPath, Unsendable } from '@corecast/wire';
import { MessagePackCodec, type MessagePackHost } from '@corecast/wire/msgpack';
import { messageOf, OWN_CLASSES } from '../../base/errors.js';
import { hashOf } from '../../base/hash.js';
import { ActorRef } from '../../messaging/actor-ref.js';
import { ownKeyOf } from '../../messaging/class-values.js';

export const RECORDING_FORMAT = 2;
const START = '{"recording":';

export interface EncodedArgs {
  /** The bytes, in base64. */
  readonly args: string;
  /** The paths and class names that the bytes refer to by index. An empty list is left out. */
  readonly refs?: readonly string[] | undefined;
  readonly classes?: readonly string[] | undefined;
  /** The checksum of `args`. */
  readonly check: string;
}

/** The arguments, or the reason why they could not be recorded. */
export type RecordedArgs = EncodedArgs | { readonly unrecorded: string };

export type StartLine = RecordedArgs & {
  /** The format of this line and of the messages that follow it. */
  readonly recording: number;
  readonly at: number;
  readonly actor: string;
  readonly className: string;
  readonly restart: boolean;
};

export type MessageLine = RecordedArgs & {
  readonly at: number;
  readonly verb: 'tell' | 'ask' | 'stream';
  readonly method: string;
  readonly sender?: string | undefined;
};

/** Whether the text is a start line, or as much of one as a killed process has written. */
export function mayBeStartLine(text: string): boolean {
  return text.startsWith(START) || START.startsWith(text);
}

/** It checks no refs, since a message that has reached the actor was checked when it was sent. */
const CODEC_HOST: MessagePackHost = {
  destination: 'a file',
  isRef: (value) => value instanceof ActorRef,
  checkRef() {},
  keyOf: (type) => (Object.hasOwn(type, 'module') || ownKeyOf(type) !== undefined ? type.name : undefined),
};

/** The limits are the highest that a config allows. */
export function createRecordingCodec(): MessagePackCodec {
  return new MessagePackCodec(CODEC_HOST, { maxBytes: 2 ** 30, maxDepth: 500 });
}

export function encodeArgs(codec: MessagePackCodec, values: readonly unknown[]): RecordedArgs {
  try {
    const { bytes, refs, classKeys } = codec.encodeCopy(values);
    const args = bytes.toString('base64');
    return {
      args,
      refs: refs.length > 0 ? refs.map((ref) => (ref as ActorRef).path) : undefined,
      classes: classKeys.length > 0 ? classKeys : undefined,
      check: checksumOf(args),
    };
  } catch (error) {
    const refused = error instanceof Unsendable;
    return { unrecorded: refused ? `args${formatFieldPath(error.path)}: ${error.reason}` : messageOf(error) };
  }
}

export function checksumOf(args: string): string {
  return hashOf(args, 0).toString(16);
}

/** Finds a recorded class among the given ones and corecast's own. A file never decides what is imported. */
export function findRecordedClass(name: string, classes: readonly Class[]): Class | undefined {
  return classes.find((type) => type.name === name) ?? OWN_CLASSES.get(name);
}
