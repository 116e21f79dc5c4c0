/**
 * Finds the duplicates in a directory, and how well it compresses, on every core.
 *
 *   walk ─ paths ─▶ readers (blocking IO) ─ chunks ─▶ hashers (CPU) ─ digests ─▶ aggregator
 *
 * Every step awaits the next, so the slowest sets the pace and no mailbox grows.
 */
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { ActorSystem } from 'corecast';
import { Aggregator } from './aggregator.js';
import { readCommandLine } from './command-line.js';
import { Hasher } from './hasher.js';
import { Reader } from './reader.js';
import { printable, summarize } from './report.js';
import { walk } from './walk.js';

/** With this many files open, a hasher always finds its next chunk waiting. */
const FILES_AT_ONCE = 8 * availableParallelism();
/** A large file, or a slow reader of the output, may take any time. */
const NO_TIMEOUT = { timeout: Infinity };
/** Keeps repeated scans of a tiny directory from spinning. */
const MIN_ROUND_MS = 1000;

// End the scan when the output is closed, as `head` does.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') console.error(`scanner: ${error.message}`);
  process.exit(error.code === 'EPIPE' ? 0 : 2);
});

try {
  const { directory, config, json, inspecting } = readCommandLine();
  await using system = await ActorSystem.start({ name: 'scanner', config });
  // An inspector that the config starts has already logged its URL.
  if (inspecting && !system.config.getBoolean('corecast.inspector.enabled')) {
    const { inspect } = await import('corecast/inspector');
    console.error(`The inspector is at ${(await inspect(system)).url}`);
  }

  const { findings, stats } = await scan(system, directory, json);
  (json ? process.stderr : process.stdout).write(summarize(findings, stats));
  if (findings.unreadable > 0) process.exitCode = 1;
  if (inspecting) await keepScanning(system, directory);
} catch (error) {
  console.error(`scanner: ${printable((error as Error).message)}`);
  process.exitCode = 2;
}

async function scan(system: ActorSystem, directory: string, json: boolean, signal?: AbortSignal) {
  // A deployment in the config overrides these dispatchers and sizes: see scanner.conf.
  const aggregator = system
    .spawn(Aggregator, { name: 'aggregator', dispatcher: 'main', args: [json] })
    .with(NO_TIMEOUT);
  const hashers = system.pool(Hasher, { name: 'hashers' });
  const blockingIo = { dispatcher: 'default-blocking-io-dispatcher', size: 2 };
  const readers = system.pool(Reader, { name: 'readers', ...blockingIo, args: [hashers, aggregator] }).with(NO_TIMEOUT);
  await Promise.all([aggregator, hashers, readers].map((ref) => system.ready(ref)));

  const entries = walk(Buffer.from(directory));
  const takeEntries = async () => {
    for await (const { path, isFile, error } of entries) {
      if (signal?.aborted) return;
      if (error) await aggregator.ask.fail(path, error);
      else if (!isFile) await aggregator.ask.skip();
      else await readers.ask.read(path).catch((error: Error) => aggregator.ask.fail(path, error));
    }
  };
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, takeEntries));

  const [findings, stats] = [await aggregator.ask.finish(), await system.stats()];
  for (const ref of [readers, hashers, aggregator]) await system.stop(ref, { drain: true });
  return { findings, stats };
}

/** A scan is over in seconds, which is too soon for anyone to open the inspector. */
async function keepScanning(system: ActorSystem, directory: string): Promise<void> {
  const interruption = new AbortController();
  process.once('SIGINT', () => interruption.abort());
  console.error('Scanning again and again, so that there is something to watch. Ctrl-C ends it.');
  while (!interruption.signal.aborted) {
    await Promise.all([scan(system, directory, false, interruption.signal), sleep(MIN_ROUND_MS)]);
  }
}
