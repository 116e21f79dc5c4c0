import { appendFileSync, closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { Envelope } from '../actor/envelope.js';
import { isSystemMethod } from '../actor/method.js';
import type { Venue } from '../actor/venue.js';
import type { Settings } from '../config/index.js';
import type { RecordingSettings } from '../config/observation.js';
import { messageOf } from '../errors.js';
import {
  createRecordingCodec,
  encodeArgs,
  type MessageLine,
  mayBeStartLine,
  RECORDING_FORMAT,
  type StartLine,
} from './recording.js';

/** The file's mode. Arguments may hold secrets. */
const OWNER_ONLY = 0o600;
/** Enough of the file to hold the first line's actor path, unless an entity's id is very long. */
const HEAD_BYTES = 64 * 1024;

/** Refuses, at the system's start, a file that cannot be written or that holds something else. */
export function checkRecording(settings: Settings): void {
  if (settings.observation.recording === undefined) return;
  const { actor, file } = settings.observation.recording;
  let head: string;
  try {
    head = headOf(file).trimStart();
  } catch (cause) {
    throw settings.errorAt('recording', 'file', `cannot write to it: ${messageOf(cause)}`, cause);
  }
  if (head !== '' && !mayBeStartLine(head.split(/[\r\n]/, 1)[0]!)) {
    throw settings.errorAt('recording', 'file', `${file} exists, and is not a recording`);
  }
  // A replay would give both actors' messages to one class.
  const [, other = JSON.stringify(actor)] = /"actor":("[^"\r\n]*")/.exec(head) ?? [];
  if (other !== JSON.stringify(actor)) {
    throw settings.errorAt('recording', 'file', `${file} is a recording of ${other}. Remove it, or name another file`);
  }
}

function headOf(file: string): string {
  const [descriptor, head] = [openSync(file, 'a+', OWNER_ONLY), Buffer.alloc(HEAD_BYTES)];
  try {
    return head.toString('utf8', 0, readSync(descriptor, head, { position: 0 }));
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Writes each line before the handler runs, and waits for the write, so that the message that takes the thread down is
 * in the file. Only the actor's thread ever opens it.
 */
export class Recorder {
  readonly #venue: Venue;
  readonly #settings: RecordingSettings;
  readonly #codec = createRecordingCodec();
  #descriptor: number | undefined;
  #ended = false;

  constructor(venue: Venue, settings: RecordingSettings) {
    this.#venue = venue;
    this.#settings = settings;
  }

  starts(actor: string, className: string, args: unknown[], restart: boolean): void {
    if (!this.#wants(actor)) return;
    const at = this.#venue.clock.date();
    this.#append({ recording: RECORDING_FORMAT, at, actor, className, restart, ...encodeArgs(this.#codec, args) });
  }

  /** A piped promise, a notice or a receive timeout is not recorded, since a replay could not send it. */
  handles(actor: string, { method, args, terms, awaited }: Envelope): void {
    if (!this.#wants(actor) || isSystemMethod(method) || terms!.errand?.run !== undefined) return;
    this.#append({
      at: this.#venue.clock.date(),
      verb: terms!.window > 0 ? 'stream' : awaited ? 'ask' : 'tell',
      method: method.name,
      sender: terms!.postmark!.sender,
      ...encodeArgs(this.#codec, args as unknown[]),
    });
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#ended = true;
  }

  #wants(actor: string): boolean {
    return actor === this.#settings.actor && !this.#ended;
  }

  #append(line: StartLine | MessageLine): void {
    const { actor, file, maxBytes } = this.#settings;
    try {
      this.#descriptor ??= openSync(file, 'a', OWNER_ONLY);
      const { size } = fstatSync(this.#descriptor);
      // A blank line before a start also ends a line that a killed process has left unfinished.
      const bytes = Buffer.from(`${'recording' in line && size > 0 ? '\n' : ''}${JSON.stringify(line)}\n`);
      if (size + bytes.length > maxBytes) throw new Error('it has reached corecast.recording.max-size');
      appendFileSync(this.#descriptor, bytes);
    } catch (error) {
      this.close();
      this.#venue.reports.log(
        'warn',
        { actor, file },
        `No more of ${actor} is recorded in ${file}: ${messageOf(error)}`,
      );
    }
  }
}
