import { parseArgs } from 'node:util';

export const HELP = `Usage: corecast config FILE [--cores N] [--json]

Checks a config file and shows what it means: each dispatcher with its threads,
the deployments, and the keys that have no effect.

  --cores N   work the sizes out for a machine with N cores
  --json      print { "dispatchers": { ID: { "type", "threads", "throughput" } },
                      "ignored": [KEY] }
  -h, --help  show this text

Exits with 0 if the file is sound, 1 if it is not, and 2 for a wrong command line.`.split('\n');

export interface ConfigCommand {
  readonly name: 'config';
  readonly file: string;
  readonly cores: number | undefined;
  readonly json: boolean;
}

export class UsageError extends Error {}

export function parseCommand(args: string[]): ConfigCommand | { readonly name: 'help' } {
  const { values, positionals } = parseOptions(args);
  const [name, file, surplus] = positionals;
  if (values.help || name === 'help') return { name: 'help' };
  if (name === undefined) throw new UsageError('expected a command: corecast config FILE');
  if (name !== 'config') throw new UsageError(`unknown command "${name}"; expected: corecast config FILE`);
  if (!file) throw new UsageError('expected a file: corecast config FILE');
  if (surplus !== undefined) throw new UsageError(`expected one file, but "${surplus}" follows it`);
  return { name, file, cores: parseCores(values.cores), json: values.json ?? false };
}

function parseOptions(args: string[]) {
  try {
    return parseArgs({
      args,
      allowPositionals: true,
      options: { cores: { type: 'string' }, json: { type: 'boolean' }, help: { type: 'boolean', short: 'h' } },
    });
  } catch (cause) {
    // After its first sentence, Node's message explains `--`, which this command has no use for.
    throw new UsageError((cause as Error).message.split(/\.\s/)[0], { cause });
  }
}

function parseCores(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const cores = /^\d+$/.test(text) ? Number(text) : 0;
  if (cores >= 1 && Number.isSafeInteger(cores)) return cores;
  throw new UsageError(`--cores expects a whole number of at least 1, found "${text}"`);
}
