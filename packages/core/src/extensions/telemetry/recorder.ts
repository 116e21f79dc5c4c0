import { appendFileSync, closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { RuntimeContext } from '../../actor/runtime-context.js';
import { messageOf } from '../../base/errors.js';
import type { RecordingSettings, Settings } from '../../config/index.js';
import type { Envelope } from '../../protocol/envelope.js';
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
    head = readHead(file).trimStart();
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

function readHead(file: string): string {
  const [descriptor, head] = [openSync(file, 'a+', OWNER_ONLY), Buffer.alloc(HEAD_BYTES)];
  try {
    return head.toString('utf8', 0, readSync(descriptor, head, { position: 0 }));
  } finally {
    closeSync(descriptor);
  }
}

/**
 * Writes each line before the handler runs, and waits for the write, so that the message that kills the thread is
 * in the file. Only the actor's thread ever opens it.
 */
export class Recorder {
  readonly #runtime: RuntimeContext;
  readonly #settings: RecordingSettings;
  readonly #codec = createRecordingCodec();
  #descriptor: number | undefined;
  #closed = false;

  constructor(runtime: RuntimeContext, settings: RecordingSettings) {
    this.#runtime = runtime;
    this.#settings = settings;
  }

  recordStart(actor: string, className: string, args: unknown[], restart: boolean): void {
    if (!this.#isRecording(actor)) return;
    const at = this.#runtime.clock.date();
    this.#append({ recording: RECORDING_FORMAT, at, actor, className, restart, ...encodeArgs(this.#codec, args) });
  }

  /** A piped promise, a system message or a receive timeout is not recorded, since a replay could not send it. */
  recordMessage(actor: string, { method, args, headers, self, awaited }: Envelope): void {
    if (!this.#isRecording(actor) || method.isSystem || self?.run !== undefined) return;
    this.#append({
      at: this.#runtime.clock.date(),
      verb: headers!.window > 0 ? 'stream' : awaited ? 'ask' : 'tell',
      method: method.name,
      sender: headers!.trace!.sender,
      ...encodeArgs(this.#codec, args),
    });
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#closed = true;
  }

  #isRecording(actor: string): boolean {
    return actor === this.#settings.actor && !this.#closed;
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
      this.#runtime.reporter.log(
        'warn',
        { actor, file },
        `No more of ${actor} is recorded in ${file}: ${messageOf(error)}`,
      );
    }
  }
}
