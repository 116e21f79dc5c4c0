#!/usr/bin/env node
import { printable } from '@corecast/core/config';
import { ConfigError } from '@corecast/hocon';
import { CommandError, HELP, parseCommand, type StoreCommand, UsageError } from './cli/command-line.js';
import { showConfig } from './cli/show-config.js';
import { runStoreCommand } from './cli/store-commands.js';

// A reader that has seen enough, such as `head`, is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  const command = parseCommand(process.argv.slice(2));
  if (command.name === 'help') print(process.stdout, HELP);
  else if (command.name === 'config') print(process.stdout, showConfig(command));
  else await printStoreCommand(command);
} catch (error) {
  if (error instanceof UsageError) {
    print(process.stderr, [`corecast: ${error.message}`, 'Try corecast --help.']);
    process.exitCode = 2;
  } else if (error instanceof ConfigError || error instanceof CommandError) {
    print(process.stderr, [`corecast: ${error.message}`]);
    process.exitCode = 1;
  } else {
    throw error;
  }
}

async function printStoreCommand(command: StoreCommand): Promise<void> {
  for await (const line of runStoreCommand(command, (warning) => print(process.stderr, [`corecast: ${warning}`]))) {
    if (!process.stdout.writable) return;
    print(process.stdout, [line]);
  }
}

/** All output passes through here, so nothing from a file or an argument can steer the terminal or forge a line. */
function print(stream: NodeJS.WriteStream, lines: readonly string[]): void {
  stream.write(`${lines.map(printable).join('\n')}\n`);
}
