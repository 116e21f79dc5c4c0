/** Runs a whole batch job once, cold. `job.library` is the contender's program, which exports `outlineAll`. */
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { check, stopwatch } from '../harness/measure.js';
import { loadLibrary } from './calls.js';

const NODE_MODULES = fileURLToPath(new URL('../../node_modules', import.meta.url));

export async function parseScripts(job) {
  const paths = [...scriptsIn(NODE_MODULES)].slice(0, job.mostScripts);
  const results = createHash('sha256');
  const read = stopwatch();
  const { outlineAll } = await loadLibrary(job);
  await outlineAll(paths, job.threads, (result) => results.update(JSON.stringify(result)));
  const sample = { operations: 1, ...read(), peakBytes: process.resourceUsage().maxRSS * 1024, lines: linesOf(job) };

  // The parser comes to this thread only now, so that it adds nothing to the peak.
  const { outline } = await import('./outline.js');
  const expected = createHash('sha256');
  for (const path of paths) expected.update(JSON.stringify(outline(path)));
  check(results.digest().readUInt32BE(), expected.digest().readUInt32BE());
  return sample;
}

/** It follows no link, since those lead to corecast's own packages. */
function* scriptsIn(directory) {
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) yield* scriptsIn(path);
    else if (entry.isFile() && /\.[cm]?js$/.test(path)) yield path;
  }
}

/** Blank lines and comments do not count. */
function linesOf({ library }) {
  const lines = readFileSync(new URL(`../${library}`, import.meta.url), 'utf8').split('\n');
  return lines.filter((line) => !/^\s*($|\/\/|\/?\*)/.test(line)).length;
}
