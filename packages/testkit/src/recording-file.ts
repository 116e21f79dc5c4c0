import { readFile } from 'node:fs/promises';
import { type MessageLine, RECORDING_FORMAT, type StartLine } from '@corecast/core/seams';

/** `where` is its file and line number. */
export type Line = (StartLine | MessageLine) & { readonly where: string };

const START = '{"recording":';
const VERBS: unknown[] = ['tell', 'ask', 'stream'];

/** The first line is a start. */
export async function readRecording(file: string | URL): Promise<[Line & StartLine, ...Line[]]> {
  const lines: Line[] = [];
  /** A line that is no JSON. A killed process leaves one, but only before the next start or at the end. */
  let torn: string | undefined;
  let number = 0;
  for (const text of textsIn(await readFile(file))) {
    const where = `${file}:${++number}`;
    if (text === '') continue;
    const line = parse(text);
    const starts = line === undefined ? mayBeTornStart(text) : line.recording !== undefined;
    if (torn !== undefined && !starts) throw new Error(`${torn}: the line is damaged`);
    if (lines.length === 0 && !starts) throw new Error(`${file} is not a recording`);
    torn = line === undefined ? where : undefined;
    if (line !== undefined) lines.push({ ...checked(line, where), where });
  }
  if (lines.length === 0) throw new Error(`${file} is empty: the actor to record has not started`);
  return lines as [Line & StartLine];
}

/** Line by line, since a file can be longer than any string. The trim also removes a BOM. */
function* textsIn(bytes: Buffer): Generator<string> {
  for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
    end = bytes.indexOf('\n', start);
    if (end < 0) end = bytes.length;
    yield* bytes.toString('utf8', start, end).trim().split('\r');
  }
}

function mayBeTornStart(text: string): boolean {
  return START.startsWith(text.slice(0, START.length));
}

function parse(text: string): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function checked(line: Record<string, unknown>, where: string): StartLine | MessageLine {
  const { recording, at, actor, className, verb, method } = line;
  if (recording !== undefined && recording !== RECORDING_FORMAT) {
    throw new Error(`${where}: the recording has format ${recording}, which needs a newer corecast`);
  }
  const sound =
    recording === undefined
      ? VERBS.includes(verb) && typeof method === 'string'
      : typeof actor === 'string' && typeof className === 'string';
  if (sound && Number.isFinite(at)) return line as object as StartLine;
  throw new Error(`${where}: the line is damaged`);
}
