import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { parseArgs } from 'node:util';

const USAGE = 'Usage: npm start [-- [DIR] [--config FILE] [--json] [--inspect]]';

export function readCommandLine() {
  const { values, positionals } = parse();
  if (positionals.length > 1) throw new Error(`Give one directory. ${USAGE}`);
  if (values.help) {
    console.log(USAGE);
    process.exit();
  }

  // npm runs a script in the package's root, but a path means what it meant where it was typed.
  const modules = resolve('node_modules');
  process.chdir(process.env.INIT_CWD ?? '.');
  const directory = positionals[0] ?? (relative('.', modules) || '.');
  if (!statSync(directory, { throwIfNoEntry: false })) throw new Error(`${directory}: no such file or directory`);
  return { directory, config: values.config, json: values.json ?? false, inspecting: values.inspect ?? false };
}

function parse() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        config: { type: 'string' },
        json: { type: 'boolean' },
        inspect: { type: 'boolean' },
        help: { type: 'boolean', short: 'h' },
      },
    });
  } catch (error) {
    throw new Error(`${(error as Error).message.split(/\.\s/)[0]}. ${USAGE}`);
  }
}
