import { parseArgs } from 'node:util';

export const HELP = `Usage: corecast config FILE [--cores N] [--json]

Checks a config file and shows what it means: each dispatcher with its threads,
the deployments, and the keys that have no effect.

  --cores N   work the sizes out for a machine with N cores
  --json      print { "dispatchers": { ID: { "type", "threads", "throughput" } },
                      "ignored": [KEY] }

Usage: corecast COMMAND [--config FILE] [--db PATH-OR-URL]

Works on the store of persistent actors, also while the program runs.

  types                 list the stored types
  ids TYPE              list a type's ids; with --json, as JSON strings
  events TYPE ID        print an entity's events, as a line of JSON each
  state TYPE ID         print its saved state or latest snapshot
  messages [TYPE [ID]]  list the reminders and reliable messages, as a line of JSON
                        each; only some of them with --failed or --parked
  retry NUMBER...       try messages that have failed again now
  drop NUMBER...        delete messages
  backup FILE           copy a SQLite database safely to a new file
  vacuum                rewrite a SQLite database, so that nothing deleted is left
  migrate               upgrade the tables, as a program does at its start

  --config FILE     the program's config; by default the file in CORECAST_CONFIG
  --db PATH-OR-URL  a SQLite file or a postgres:// URL, in place of the config's

Exits with 0 on success, 1 on a failure, and 2 for a wrong command line.`.split('\n');

const OPTIONS = {
  config: { type: 'string' },
  cores: { type: 'string' },
  db: { type: 'string' },
  failed: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  json: { type: 'boolean' },
  parked: { type: 'boolean' },
} as const;

interface Syntax {
  /** The operands, as the help text shows them. */
  readonly usage: string;
  readonly min: number;
  readonly max: number;
  readonly flags?: readonly (keyof typeof OPTIONS)[];
}

const STORE_COMMANDS = {
  types: { usage: '', min: 0, max: 0 },
  ids: { usage: 'TYPE', min: 1, max: 1, flags: ['json'] },
  events: { usage: 'TYPE ID', min: 2, max: 2 },
  state: { usage: 'TYPE ID', min: 2, max: 2 },
  messages: { usage: '[TYPE [ID]]', min: 0, max: 2, flags: ['failed', 'parked'] },
  retry: { usage: 'NUMBER...', min: 1, max: Infinity },
  drop: { usage: 'NUMBER...', min: 1, max: Infinity },
  backup: { usage: 'FILE', min: 1, max: 1 },
  vacuum: { usage: '', min: 0, max: 0 },
  migrate: { usage: '', min: 0, max: 0 },
} satisfies Record<string, Syntax>;

type Options = ReturnType<typeof parseOptions>['values'];

export interface ConfigCommand {
  readonly name: 'config';
  readonly file: string;
  readonly cores: number | undefined;
  readonly json: boolean;
}

export interface StoreCommand {
  readonly name: keyof typeof STORE_COMMANDS;
  readonly operands: readonly string[];
  readonly options: Options;
}

export class UsageError extends Error {}

/** A failure whose message says all that the user needs. */
export class CommandError extends Error {}

export function parseCommand(args: string[]): ConfigCommand | StoreCommand | { readonly name: 'help' } {
  const { values: options, positionals } = parseOptions(args);
  const [name, ...operands] = positionals;
  if (options.help || name === 'help') return { name: 'help' };
  if (name === 'config') return configCommand(operands, options);
  const expected = ['config', ...Object.keys(STORE_COMMANDS)].join(', ');
  if (name === undefined) throw new UsageError(`expected a command: ${expected}`);
  if (!Object.hasOwn(STORE_COMMANDS, name)) throw new UsageError(`unknown command "${name}"; expected: ${expected}`);
  return storeCommand(name as StoreCommand['name'], operands, options);
}

function configCommand([file, surplus]: readonly string[], options: Options): ConfigCommand {
  checkAllowed('config', options, ['cores', 'json']);
  if (!file) throw new UsageError('expected a file: corecast config FILE');
  if (surplus !== undefined) throw new UsageError(`expected one file, but "${surplus}" follows it`);
  const cores = options.cores === undefined ? undefined : parseWholeNumber('--cores', options.cores);
  return { name: 'config', file, cores, json: options.json ?? false };
}

function storeCommand(name: StoreCommand['name'], operands: readonly string[], options: Options): StoreCommand {
  const { usage, min, max, flags = [] }: Syntax = STORE_COMMANDS[name];
  checkAllowed(name, options, ['config', 'db', ...flags]);
  if (operands.length < min || operands.length > max)
    throw new UsageError(`expected: corecast ${name} ${usage}`.trim());
  return { name, operands, options };
}

function checkAllowed(command: string, options: Options, allowed: readonly string[]): void {
  const other = Object.keys(options).find((option) => !allowed.includes(option));
  if (other !== undefined) throw new UsageError(`${command} has no option --${other}`);
}

function parseOptions(args: string[]) {
  try {
    return parseArgs({ args, allowPositionals: true, options: OPTIONS });
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const hint = code === 'ERR_PARSE_ARGS_UNKNOWN_OPTION' ? '. Put -- before an id that starts with -' : '';
    throw new UsageError(message.split(/\.\s/)[0] + hint, { cause });
  }
}

export function parseWholeNumber(taker: string, text: string): number {
  const number = /^\d+$/.test(text) ? Number(text) : 0;
  if (number >= 1 && Number.isSafeInteger(number)) return number;
  throw new UsageError(`${taker} expects a whole number of at least 1, found "${text}"`);
}
