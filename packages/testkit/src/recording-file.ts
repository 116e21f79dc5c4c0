import { readFile } from 'node:fs/promises';
import { type MessageLine, RECORDING_FORMAT, type StartLine } from '@corecast/core/seams';

/** `where` is its file and line number. */
export type Line = (StartLine | MessageLine) & { readonly where: string };

/** The first line is a start. */
export async function readRecording(file: string | URL): Promise<[Line & StartLine, ...Line[]]> {
  const texts = new TextDecoder().decode(await readFile(file)).split(/\r\n|\r|\n/);
  const lines: Line[] = [];
  /** A line that is no JSON. A killed process leaves one, but only before the next start or at the end. */
  let torn: string | undefined;
  for (const [index, text] of texts.entries()) {
    if (text.trim() === '') continue;
    const where = `${file}:${index + 1}`;
    const line = parse(text);
    if (lines.length === 0 && line?.recording === undefined) throw new Error(`${file} is not a recording`);
    if (torn !== undefined && line?.recording === undefined) throw new Error(`${torn}: the line is damaged`);
    torn = line === undefined ? where : undefined;
    if (line !== undefined) lines.push({ ...checked(line, where), where });
  }
  if (lines.length === 0) throw new Error(`${file} is empty: the actor to record has not started`);
  return lines as [Line & StartLine];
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
  const texts = recording === undefined ? [verb, method] : [actor, className];
  if (Number.isFinite(at) && texts.every((text) => typeof text === 'string')) return line as object as StartLine;
  throw new Error(`${where}: the line is damaged`);
}
