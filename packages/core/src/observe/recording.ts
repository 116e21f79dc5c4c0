/**
 * The file that holds one actor's messages: a line of JSON for each start and each message, as docs/observing.md
 * describes. Arguments are in the codec's encoding, with a ref as its path and a class as its name. Every later release
 * has to read what this writes.
 */
import {
  type Class,
  Codec,
  type CodecHost,
  Deferred,
  formatFieldPath,
  Packet,
  type RefForm,
  Source,
  Unsendable,
} from '@corecast/wire';
import { ActorRef } from '../actor/actor-ref.js';
import { OWN_CLASSES, ownKeyOf } from '../class-values.js';
import { messageOf } from '../errors.js';
import { hashOf } from '../hash.js';

export const RECORDING_FORMAT = 1;
const START = '{"recording":';

/** Whether the text is a start line, or as much of one as a killed process has written. */
export function beginsStart(text: string): boolean {
  return text.startsWith(START) || START.startsWith(text);
}

/** In base64, with a check on them; or why they could not be recorded. */
export type RecordedArgs = { readonly args: string; readonly check: string } | { readonly unrecorded: string };

export type StartLine = RecordedArgs & {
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

/** What a reader puts in the place of refs and classes. */
export interface StandIns {
  refTo(path: string): object;
  readonly classes: readonly Class[];
}

/** As high as any config's. */
const LIMITS = { maxBytes: 2 ** 30, maxDepth: 500 };

export class RecordedValues implements CodecHost {
  readonly #codec = new Codec(this, LIMITS);
  readonly #standIns: StandIns | undefined;

  /** @param standIns needed only to read */
  constructor(standIns?: StandIns) {
    this.#standIns = standIns;
  }

  write(args: readonly unknown[]): RecordedArgs {
    const packet = new Packet();
    try {
      this.#codec.encode(args, packet);
      if (packet.attachments.length > 0) return { unrecorded: 'they hold shared memory' };
      const text = packet.bytes.toString('base64', 0, packet.length);
      return { args: text, check: checkOf(text) };
    } catch (error) {
      const refused = error instanceof Unsendable;
      return { unrecorded: refused ? `args${formatFieldPath(error.path)}: ${error.reason}` : messageOf(error) };
    }
  }

  async read(recorded: RecordedArgs): Promise<unknown[]> {
    if ('unrecorded' in recorded) throw new Error(`its arguments could not be recorded: ${recorded.unrecorded}`);
    // The codec trusts its input.
    if (typeof recorded.args !== 'string' || checkOf(recorded.args) !== recorded.check) {
      throw new Error('its arguments are damaged');
    }
    const { buffer } = new Uint8Array(Buffer.from(recorded.args, 'base64'));
    const values = this.#codec.decode(new Source(buffer), 0, undefined);
    return values instanceof Deferred ? values.values : values;
  }

  // For the codec.

  isRef(value: object): boolean {
    return value instanceof ActorRef;
  }

  flattenRef(ref: object): RefForm {
    return [(ref as ActorRef).path];
  }

  reviveRef([path]: RefForm): object {
    return this.#standIns!.refTo(path as string);
  }

  copyRef(ref: object): object {
    return ref;
  }

  /** Whatever reached the actor has been let through once already. */
  keyOf(type: Class): string | undefined {
    return Object.hasOwn(type, 'module') || ownKeyOf(type) !== undefined ? type.name : undefined;
  }

  classFor(name: string): Class | undefined {
    return this.#standIns!.classes.find((type) => type.name === name) ?? OWN_CLASSES.get(name);
  }

  /** A file never decides what is imported. */
  async load(name: string): Promise<void> {
    throw new Error(`it holds an instance of ${name}. Give that class in the option classes`);
  }
}

function checkOf(text: string): string {
  return hashOf(text, 0).toString(16);
}
