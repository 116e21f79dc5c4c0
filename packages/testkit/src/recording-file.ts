/** Reads a recording, which may hold runs of several formats, one after the other. */
import { readFile } from 'node:fs/promises';
import {
  checksumOf,
  createRecordingCodec,
  findRecordedClass,
  type MessageLine,
  mayBeStartLine,
  RECORDING_FORMAT,
  type StartLine,
} from '@corecast/core/internal';
import type { Class } from '@corecast/wire';
import { missingClass } from '@corecast/wire/msgpack';
import { upgradeFormat1 } from './recording-format-1.js';

export type RecordingLine = (StartLine | MessageLine) & {
  /** The file and line number. */
  readonly location: string;
  readonly format: number;
};

export type Recording = [start: RecordingLine & StartLine, ...rest: RecordingLine[]];

const FORMATS: unknown[] = [1, RECORDING_FORMAT];
const VERBS: unknown[] = ['tell', 'ask', 'stream'];

export async function readRecording(file: string | URL): Promise<Recording> {
  const lines: RecordingLine[] = [];
  /** The location of a line that is not JSON. A killed process leaves one, but only before a start or at the end. */
  let torn: string | undefined;
  let lineNumber = 0;
  for (const text of splitLines(await readFile(file))) {
    const location = `${file}:${++lineNumber}`;
    if (text === '') continue;
    const fields = parse(text);
    const isStart = fields === undefined ? mayBeStartLine(text) : fields.recording !== undefined;
    if (torn !== undefined && !isStart) throw new Error(`${torn}: the line is damaged`);
    if (lines.length === 0 && !isStart) throw new Error(`${file} is not a recording`);
    torn = fields === undefined ? location : undefined;
    if (fields === undefined) continue;
    const line = checkLine(fields, location);
    lines.push({ ...line, location, format: 'recording' in line ? line.recording : lines.at(-1)!.format });
  }
  if (lines.length === 0) throw new Error(`${file} is empty: the actor to record has not started`);
  return lines as Recording;
}

/** Throws if the arguments were not recorded, are damaged, or need a class that is not given. */
export function decodeArgs(line: RecordingLine, classes: readonly Class[], refTo: (path: string) => object): unknown[] {
  if ('unrecorded' in line) throw new Error(`its arguments could not be recorded: ${line.unrecorded}`);
  const intact = typeof line.args === 'string' && checksumOf(line.args) === line.check;
  if (!intact || !isTable(line.refs) || !isTable(line.classes)) throw new Error('its arguments are damaged');
  const recorded = Buffer.from(line.args, 'base64');
  const { bytes, refs, classKeys } =
    line.format === 1
      ? upgradeFormat1(recorded)
      : { bytes: recorded, refs: line.refs ?? [], classKeys: line.classes ?? [] };
  const found = classKeys.map((name) => findRecordedClass(name, classes) ?? missingClass(name, classNotGiven));
  return createRecordingCodec().decode(bytes, refs.map(refTo), found);
}

function isTable(table: unknown): boolean {
  return table === undefined || (Array.isArray(table) && table.every((entry) => typeof entry === 'string'));
}

function classNotGiven(name: string): Error {
  return new Error(`it holds an instance of ${name}. Give that class in the option classes`);
}

/** Decodes one line at a time, since a file can be longer than any string. The trim also removes a BOM. */
function* splitLines(bytes: Buffer): Generator<string> {
  for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
    end = bytes.indexOf('\n', start);
    if (end < 0) end = bytes.length;
    yield* bytes.toString('utf8', start, end).trim().split('\r');
  }
}

function parse(text: string): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function checkLine(fields: Record<string, unknown>, location: string): StartLine | MessageLine {
  const { recording, at, actor, className, verb, method } = fields;
  if (recording !== undefined && !FORMATS.includes(recording)) {
    throw new Error(`${location}: the recording has format ${recording}, which needs a newer corecast`);
  }
  const complete =
    recording === undefined
      ? VERBS.includes(verb) && typeof method === 'string'
      : typeof actor === 'string' && typeof className === 'string';
  if (complete && Number.isFinite(at)) return fields as object as StartLine;
  throw new Error(`${location}: the line is damaged`);
}
