/**
 * Finds the duplicates in a directory, and how well it compresses, on every core.
 *
 *   walk ─ paths ─▶ hashers (CPU) ─ digests ─▶ report
 *                      ▲ chunks
 *                   readers (blocking IO)
 *
 * `map` takes paths only as fast as the digests are read, so memory stays flat.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { ActorSystem, type Ref } from 'corecast';
import { readCommandLine } from './command-line.js';
import { Hasher } from './hasher.js';
import type * as reader from './reader.js';
import { printable, Report } from './report.js';
import { walk } from './walk.js';

try {
  const { directory, config, json, inspecting } = readCommandLine();
  await using system = await ActorSystem.start({ name: 'scanner', config });
  if (inspecting) await startInspector(system);

  // A deployment in the config overrides these dispatchers and sizes: see scanner.conf.
  const blockingIo = { name: 'readers', dispatcher: 'default-blocking-io-dispatcher', size: 2 };
  const readers = system.pool<typeof reader>(new URL('./reader.js', import.meta.url), blockingIo);
  // A hasher on each core. It takes several files, so that it has work while some wait for a chunk.
  const hashers = system.pool(Hasher, { name: 'hashers', concurrency: 4, args: [readers] });

  const report = await scan(hashers, directory, json);
  (json ? process.stderr : process.stdout).write(await report.summary(await system.stats()));
  if (report.unreadable > 0) process.exitCode = 1;
  if (inspecting) await keepScanning(hashers, directory);
} catch (error) {
  console.error(`scanner: ${printable((error as Error).message)}`);
  process.exitCode = 2;
}

async function scan(hashers: Ref<Hasher>, directory: string, json: boolean, signal?: AbortSignal) {
  const report = new Report(json);
  const paths = walk(Buffer.from(directory), report, signal);
  // A large file may take any time, and shows its progress meanwhile.
  const options = { timeout: Infinity, onProgress: (bytes: number) => report.advance(bytes) };
  for await (const file of hashers.with(options).map.digest(paths, { ordered: false })) {
    if ('error' in file) report.fail(file.path, file.error);
    else await report.add(file);
  }
  report.end();
  return report;
}

async function startInspector(system: ActorSystem): Promise<void> {
  // An inspector that the config starts has already logged its URL.
  if (system.config.getBoolean('corecast.inspector.enabled')) return;
  const { inspect } = await import('corecast/inspector');
  console.error(`The inspector is at ${(await inspect(system)).url}`);
}

/** A scan is over in seconds, which is too soon for anyone to open the inspector. */
async function keepScanning(hashers: Ref<Hasher>, directory: string): Promise<void> {
  const interruption = new AbortController();
  process.once('SIGINT', () => interruption.abort());
  console.error('Scanning again and again, so that there is something to watch. Ctrl-C ends it.');
  const { signal } = interruption;
  while (!signal.aborted) await Promise.all([scan(hashers, directory, false, signal), sleep(1000)]);
}
